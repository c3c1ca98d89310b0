import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ExportOutcome } from "../protocol";
import { Segments } from "../shell/controls";

type Props = {
  /** By format, the path to suggest. */
  paths: Record<string, string>;
  firstFormat: string;
  /** An outcome is shown only as long as the labels are those that it wrote. */
  journalLength?: number;
  onWrite: (params: { path: string; format: string; overwrite: boolean }) => Promise<ExportOutcome>;
};

export function ExportForm({ paths, firstFormat, journalLength = 0, onWrite }: Props) {
  const [format, setFormat] = useState(firstFormat);
  const [typed, setTyped] = useState<string | null>(null);
  const [outcome, setOutcome] = useState<ExportOutcome | null>(null);
  const [problem, setProblem] = useState("");
  const [writing, setWriting] = useState(false);
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.focus(), []); // so that Enter writes, rather than closing the form
  const path = typed ?? paths[format];

  const write = async (overwrite: boolean) => {
    if (writing) return;
    field.current?.focus();
    setTyped(path);
    setProblem("");
    setOutcome(null);
    setWriting(true);
    const asked = onWrite({ path, format, overwrite });
    await asked.then(setOutcome, (error) => setProblem(error.message));
    setWriting(false);
  };
  const change = (to: string, text: string | null) => {
    setFormat(to);
    setTyped(text);
    setProblem("");
    if (!outcome?.written) setOutcome(null); // the offer to replace was for another path
  };
  const onSubmit = (event: Event) => {
    event.preventDefault();
    void write(false);
  };

  return (
    <>
      <form class="review-row" onSubmit={onSubmit}>
        <Segments
          label="Format"
          choices={Object.keys(paths)}
          value={format}
          onChange={(chosen) => change(chosen, null)}
        />
        <input
          ref={field}
          type="text"
          aria-label="Export to"
          required
          spellcheck={false}
          value={path}
          onInput={(event) => change(format, event.currentTarget.value)}
        />
        <button type="submit" class="button">
          {writing ? "Writing…" : "Write"}
        </button>
      </form>
      {problem && (
        <p class="banner bad" role="alert">
          {problem}
        </p>
      )}
      {outcome && !outcome.written && (
        <div class="banner warn question" role="alert">
          <p>
            <code>{outcome.path}</code> already exists.
          </p>
          <button type="button" class="button" onClick={() => write(true)}>
            Replace it
          </button>
        </div>
      )}
      {outcome?.written && outcome.journal_length === journalLength && (
        <div class="banner good" role="status">
          <p>
            Wrote <code>{outcome.path}</code>
          </p>
          {outcome.notices.map((notice) => (
            <p key={notice} class="footnote">
              {notice}
            </p>
          ))}
        </div>
      )}
    </>
  );
}
