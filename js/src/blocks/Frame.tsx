import type { ComponentChildren } from "preact";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Block } from "../protocol";

/** A switch lends its buttons to the first block of its case, which keeps them on one line with its tools. */
export const LentTools = createContext<ComponentChildren>(null);

type FrameProps = { block: Block; tools?: ComponentChildren; children: ComponentChildren };

/** A block's place in the grid, with its title, note and tools. */
export function Frame({ block, tools, children }: FrameProps) {
  const lent = useContext(LentTools);
  const width = block.half ? "half" : block.half_when_wide ? "half-when-wide" : "";
  return (
    <section class={`block ${block.kind} ${width}`} aria-label={block.title || undefined}>
      {(block.title || tools || lent) && (
        <div class="heading">
          {block.title && <h3>{block.title}</h3>}
          {lent}
          <div class="tools">{tools}</div>
        </div>
      )}
      {block.note && <p class="note">{block.note}</p>}
      {children}
    </section>
  );
}
