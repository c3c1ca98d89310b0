import type * as Protocol from "../protocol";
import { canSet, useSession } from "../shell/context";
import { Select } from "../shell/controls";
import { Frame } from "./Frame";

function Control({ control }: { control: Protocol.Controls["controls"][number] }) {
  const session = useSession();
  const { set, exportNote } = session;
  if (control.kind === "button") {
    if (!canSet(session, control.sets)) return null;
    return (
      <button
        type="button"
        class={`button ${control.primary ? "primary" : ""}`}
        onClick={() => set(control.sets)}
      >
        {control.label}
      </button>
    );
  }
  const choose = (value: Protocol.Value) => set({ options: { [control.key]: value } });
  return (
    <div class="dial">
      <span class="caption">{control.label}</span>
      {control.kind === "dropdown" ? (
        <Select {...control} key={control.key} onChange={choose} />
      ) : (
        <input
          type="number"
          key={control.value}
          aria-label={control.label || control.key}
          disabled={exportNote !== null}
          {...{ min: control.minimum, max: control.maximum ?? undefined, step: control.step }}
          defaultValue={control.value}
          onChange={({ currentTarget: { valueAsNumber, validity } }) => {
            if (!Number.isNaN(valueAsNumber) && !validity.rangeOverflow && !validity.rangeUnderflow)
              choose(valueAsNumber);
          }}
        />
      )}
    </div>
  );
}

export function Controls({ block }: { block: Protocol.Controls }) {
  return (
    <Frame block={block}>
      <div class="control-row">
        {block.controls.map((control) => (
          <Control key={control.label} control={control} />
        ))}
      </div>
    </Frame>
  );
}
