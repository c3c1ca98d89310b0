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
    const show = (element: Element | null | undefined) => {
      const target = element?.closest<HTMLElement>("[data-tip], [data-tip-action]");
      if (!target) return setTip(null);
      const { tip = "", tipAction = "" } = target.dataset;
      setTip({ text: tip, action: tipAction, anchor: target.getBoundingClientRect() });
    };
    const showFocused = () => show(shell.querySelector(":focus-visible"));
    const handlers: Record<string, (event: Event) => void> = {
      pointerover: ({ target }) => show(target as Element),
      pointerleave: ({ target }) => target === shell && setTip(null),
      pointerdown: () => setTip(null),
      focusin: showFocused,
      scroll: showFocused, // Tab scrolls to what it reaches
      focusout: () => setTip(null),
      keydown: () => setTip(null),
    };
    for (const [name, handler] of Object.entries(handlers)) {
      shell.addEventListener(name, handler, { signal: listening.signal, capture: true });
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
