import { useState } from "preact/hooks";
import { term } from "../data/format";
import type { Choices, ConfidenceControl } from "../protocol";
import { useSession } from "./context";
import { defined, IconButton } from "./controls";

type SliderProps = {
  name: "iou_threshold" | "confidence";
  value: number | null;
  /** The value as it should read, or what stands in its place. */
  text?: string;
  minimum: number;
  step: number;
  digits: number;
};

function Slider({ name, value, text, minimum, step, digits }: SliderProps) {
  const { about, set, exportNote } = useSession();
  const [typed, setTyped] = useState<string | null>(null);
  const { label, hint } = term(about, name);
  // What is shown must give what is in force when it is typed elsewhere, however many digits that takes.
  const shown =
    value === null
      ? ""
      : text || (Number(value.toFixed(digits)) === value ? value.toFixed(digits) : String(value));
  const commit = (entered: string) => {
    const number = Number.parseFloat(entered.replace(",", "."));
    if (number >= minimum && number <= 1) set({ [name]: number });
    setTyped(null);
  };
  return (
    <div class="dial">
      <span class="caption" {...defined(exportNote === null ? hint : `${hint} It is fixed in an export.`)}>
        {label}
      </span>
      {exportNote === null && (
        <input
          type="range"
          class={value === null ? "unset" : ""}
          aria-label={label}
          {...{ min: minimum, max: 1, step, value: value ?? 0.5 }}
          style={{ "--filled": `${(100 * ((value ?? minimum) - minimum)) / (1 - minimum)}%` }}
          onInput={(event) => commit(event.currentTarget.value)}
        />
      )}
      <input
        class="figure"
        inputMode="decimal"
        aria-label={`${label} value`}
        disabled={exportNote !== null}
        style={{ width: `${value === null ? (text?.length ?? 4) : shown.length + 0.6}ch` }}
        placeholder={text}
        value={typed ?? shown}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onChange={(event) => commit(event.currentTarget.value)}
      />
    </div>
  );
}

function ScopeMenu({ scope }: { scope: number | null }) {
  const { about, set } = useSession();
  return (
    <label class="dial">
      <span class="caption">Scope</span>
      <select
        aria-label="Scope"
        value={scope ?? ""}
        onChange={({ currentTarget: { value } }) => set({ scope: value === "" ? null : Number(value) })}
      >
        <option value="">All images</option>
        {about.scopes.map(([tag, value], position) => (
          <option key={position} value={position}>{`${tag}: ${value}`}</option>
        ))}
      </select>
    </label>
  );
}

type HeaderProps = { choices: Choices; control: ConfidenceControl | undefined; onFullScreen(): void };

export function Header({ choices, control, onFullScreen }: HeaderProps) {
  const { about, set, exportNote } = useSession();
  const confidence = typeof choices.confidence === "number" ? choices.confidence : null;
  return (
    <header>
      <div class="identity">
        <h1 data-tip={about.title.length > 24 ? about.title : undefined}>{about.title}</h1>
        <p data-tip={about.subtitle.length > 32 ? about.subtitle : undefined}>{about.subtitle}</p>
      </div>
      <div class="dials">
        {(about.operating_point || about.scopes.length > 0) && <ScopeMenu scope={choices.scope} />}
        {about.operating_point && (
          <>
            <Slider name="iou_threshold" value={choices.iou_threshold} minimum={0.1} step={0.05} digits={2} />
            <Slider
              name="confidence"
              value={confidence}
              text={control?.value === confidence ? control.text : undefined}
              minimum={0}
              step={0.01}
              digits={3}
            />
            {exportNote === null && control?.best != null && (
              <button
                type="button"
                class="pill"
                aria-pressed={control.is_best}
                data-tip="Use the confidence at which F1 peaks over all images."
                onClick={() => set({ confidence: control.best })}
              >
                Best F1
              </button>
            )}
          </>
        )}
      </div>
      {exportNote === null && <IconButton icon="expand" label="Full screen" onClick={onFullScreen} />}
    </header>
  );
}
