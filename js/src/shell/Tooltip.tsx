import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

type Tip = { text: string; action: string; anchor: DOMRect };

/** One tooltip for every element with `data-tip` or `data-tip-action`. Its content is only ever text. */
export function Tooltip({ within }: { within: RefObject<HTMLElement | null> }) {
  const [tip, setTip] = useState<Tip | null>(null);
  const ref = useRef<HTMLDivElement>(null);

  useEffect(() => {
    const shell = within.current as HTMLElement;
    const listening = new AbortController();
    const show = (event: Event) => {
      const target = (event.target as Element).closest<HTMLElement>("[data-tip], [data-tip-action]");
      if (!target || (event.type === "focusin" && !target.matches(":focus-visible"))) return setTip(null);
      const { tip = "", tipAction = "" } = target.dataset;
      setTip({ text: tip, action: tipAction, anchor: target.getBoundingClientRect() });
    };
    const options = { signal: listening.signal, capture: true };
    for (const name of ["pointerover", "focusin"]) shell.addEventListener(name, show, options);
    for (const name of ["pointerleave", "pointerdown", "focusout", "scroll", "keydown"]) {
      shell.addEventListener(
        name,
        (e) => (name !== "pointerleave" || e.target === shell) && setTip(null),
        options,
      );
    }
    return () => listening.abort();
  }, [within]);

  useLayoutEffect(() => {
    if (!tip || !ref.current || !within.current) return;
    const [frame, { offsetWidth, offsetHeight, style }] = [
      within.current.getBoundingClientRect(),
      ref.current,
    ];
    const left = tip.anchor.left + tip.anchor.width / 2 - offsetWidth / 2 - frame.left;
    const above = tip.anchor.top - frame.top - offsetHeight - 7;
    style.left = `${Math.max(6, Math.min(left, frame.width - offsetWidth - 8))}px`;
    style.top = `${above > 4 ? above : Math.min(tip.anchor.bottom - frame.top + 7, frame.height - offsetHeight - 6)}px`;
  }, [tip, within]);

  return (
    tip && (
      <div ref={ref} class="tooltip" role="tooltip">
        {tip.text}
        {tip.action && <small>{tip.action}</small>}
      </div>
    )
  );
}
