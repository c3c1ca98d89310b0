import type * as Protocol from "../protocol";
import { useSession } from "../shell/context";
import { Select } from "../shell/controls";
import { Frame } from "./Frame";

function Control({ control }: { control: Protocol.Control }) {
  const { set, exportNote } = useSession();
  const fixed = exportNote !== null;
  if (control.kind === "button") {
    return (
      <button
        type="button"
        class={`button ${control.primary ? "primary" : ""}`}
        disabled={fixed && !control.sets.section}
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
      {control.kind === "choice" ? (
        <Select {...control} key={control.key} onChange={choose} />
      ) : (
        <input
          type="number"
          key={control.value}
          aria-label={control.label || control.key}
          disabled={fixed}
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
