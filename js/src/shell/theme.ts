import { useLayoutEffect, useState } from "preact/hooks";

/** Hosts name their themes in many ways, but a dark one always has light text. */
function hasLightText(element: HTMLElement) {
  const [red, green, blue] = (getComputedStyle(element).color.match(/[\d.]+/g) ?? []).map(Number);
  return 0.3 * red + 0.6 * green + 0.1 * blue > 128;
}

export function useDarkTheme(element: HTMLElement) {
  const [dark, setDark] = useState(false);
  useLayoutEffect(() => {
    const check = () => element.isConnected && setDark(hasLightText(element));
    // A host may announce a theme before its style sheet has loaded.
    const checkTwice = () => [0, 400].map((delay) => setTimeout(check, delay));
    const [changes, attached] = [new MutationObserver(checkTwice), new ResizeObserver(check)];
    const system = matchMedia("(prefers-color-scheme: dark)");
    for (const node of [document.documentElement, document.body]) changes.observe(node, { attributes: true });
    attached.observe(element);
    system.addEventListener("change", checkTwice);
    check();
    return () => {
      changes.disconnect();
      attached.disconnect();
      system.removeEventListener("change", checkTwice);
    };
  }, [element]);
  return dark;
}
