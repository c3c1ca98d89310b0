import { useLayoutEffect, useState } from "preact/hooks";
import type * as Protocol from "../protocol";
import { canSet, useSession } from "../shell/context";
import { Select } from "../shell/controls";
import { stateOf } from "../shell/store";
import { Frame } from "./Frame";

/** Whatever is typed goes to Python, which says why if it refuses it. */
function NumberField({ control }: { control: Protocol.NumberInput }) {
  const { set, store, exportNote } = useSession();
  const [typed, setTyped] = useState<string | null>(null);
  const commit = (text: string) => {
    const number = Number(text.trim().replace(",", ".") || Number.NaN);
    set({ options: { [control.key]: Number.isFinite(number) ? number : text } });
    setTyped(null);
  };
  return (
    <input
      type="text"
      class="number"
      inputMode="decimal"
      aria-label={control.label || control.key}
      disabled={exportNote !== null}
      value={typed ?? String(store.choices.options[control.key] ?? control.value)}
      onInput={(event) => setTyped(event.currentTarget.value)}
      onChange={(event) => commit(event.currentTarget.value)}
    />
  );
}

/**
 * What a button sets was worked out for the page on screen. If the reader has changed something since, a press
 * waits for the page that follows from it, and acts only if that page still offers the button.
 */
function usePress({ controls }: Protocol.Controls) {
  const { set, state, store } = useSession();
  const [pressed, press] = useState<string | null>(null);
  useLayoutEffect(() => {
    if (pressed === null || JSON.stringify(state) !== JSON.stringify(stateOf(store.choices))) return;
    press(null);
    const button = controls.find((control) => control.kind === "button" && control.label === pressed);
    if (button?.kind === "button") set(button.sets);
  });
  return press;
}

export function Controls({ block }: { block: Protocol.Controls }) {
  const session = useSession();
  const press = usePress(block);
  return (
    <Frame block={block}>
      <div class="control-row">
        {block.controls.map((control) =>
          control.kind === "button" ? (
            canSet(session, control.sets) && (
              <button
                key={control.label}
                type="button"
                class={`button ${control.primary ? "primary" : ""}`}
                onClick={() => press(control.label)}
              >
                {control.label}
              </button>
            )
          ) : (
            <div key={control.key} class="dial">
              <span class="caption">{control.label}</span>
              {control.kind === "number" ? (
                <NumberField control={control} />
              ) : (
                <Select
                  label={control.label}
                  choices={control.choices}
                  value={control.value}
                  onChange={(value) => session.set({ options: { [control.key]: value } })}
                />
              )}
            </div>
          ),
        )}
      </div>
    </Frame>
  );
}
