import type { Choices, State } from "../protocol";

/** The reader's choices. `set` is for the reader's own changes, `receive` for those made in Python. */
export class Store {
  private listeners = new Set<(choices: Choices) => void>();

  constructor(
    public choices: Choices,
    private publish: (changes: Partial<Choices>) => void,
  ) {}

  /** For a shell that no widget's traits stand behind. It fills the room that it is given. */
  static local(state: State) {
    return new Store({ ...state, selection_filter: null, height: 0, _epoch: 0 }, () => {});
  }

  /** `options` are merged into those already set. */
  set = (changes: Partial<Choices>) => {
    const options = changes.options && { options: { ...this.choices.options, ...changes.options } };
    this.receive({ ...changes, ...options });
    this.publish({ ...changes, ...options });
  };

  receive(changes: Partial<Choices>) {
    this.choices = { ...this.choices, ...changes };
    for (const listener of this.listeners) listener(this.choices);
  }

  subscribe(listener: (choices: Choices) => void) {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }
}

export function stateOf({ section, scope, iou_threshold, confidence, options }: State): State {
  return { section, scope, iou_threshold, confidence, options };
}
