// The blocks made of words and single numbers.
import { distinguished } from "../data/names";
import type * as Protocol from "../protocol";
import { defined, Icon, Message, Name, Opener, Swatch } from "../shell/controls";
import { Frame } from "./Frame";

const [OPENING, CLOSING] = [/\($/, /^[.,;:)]+/];

type Part = string | Protocol.Span | undefined;

/** The punctuation of some text that touches a button. A line could break between them, so they are tied. */
function touching(span: Part, text: Part, punctuation: RegExp) {
  return typeof span === "object" && span.opens && typeof text === "string"
    ? (text.match(punctuation)?.[0] ?? "")
    : "";
}

/** A line breaks neither at the hyphens of a name nor before a percent sign. */
function Wrapped({ text }: { text: string }) {
  return text.split(/([^\s-]{1,20}-\S{1,20}|\d+ %)/).map((piece, at) =>
    at % 2 ? (
      <span key={at} class="unbroken">
        {piece}
      </span>
    ) : (
      piece
    ),
  );
}

export function Lead({ block }: { block: Protocol.Lead }) {
  return (
    <Frame block={block}>
      <p class={`sentences ${block.quiet ? "quiet" : ""} ${block.tone && `banner ${block.tone}`}`}>
        {block.parts.map((part, position, parts) => {
          if (typeof part === "string") {
            const start = touching(parts[position - 1], part, CLOSING).length;
            const end = part.length - touching(parts[position + 1], part, OPENING).length;
            return <Wrapped key={position} text={part.slice(start, end)} />;
          }
          return (
            <span key={position} class={part.opens ? "unbroken" : ""}>
              {touching(part, parts[position - 1], OPENING)}
              <Opener class="strong" {...part}>
                <Wrapped text={part.text} />
              </Opener>
              {touching(part, parts[position + 1], CLOSING)}
            </span>
          );
        })}
      </p>
    </Frame>
  );
}

export function Cards({ block }: { block: Protocol.Cards }) {
  const labels = block.cards.map((card) => card.label);
  return (
    <Frame block={block}>
      <div class="card-row" data-cards={block.cards.length}>
        {block.cards.map((card) => (
          <Opener
            key={card.label}
            class={`card ${card.tone}`}
            opens={card.opens}
            count={card.count}
            hint={card.hint}
          >
            <span class="caption">
              <Swatch color={card.color} />
              <Name text={distinguished(card.label, labels)} />
            </span>
            <span class="value">{card.value}</span>
            {card.meter !== null && (
              <span class="meter">
                <span style={{ width: `${100 * card.meter}%`, background: card.color || undefined }} />
              </span>
            )}
            {card.note && <span class="footnote">{card.note}</span>}
          </Opener>
        ))}
      </div>
    </Frame>
  );
}

export function Facts({ block }: { block: Protocol.Facts }) {
  return (
    <Frame block={block}>
      <dl>
        {block.facts.map((fact) => (
          <div key={fact.label}>
            <dt {...defined(fact.hint)}>{fact.label}</dt>
            <dd>
              <Opener opens={fact.opens} count={fact.count}>
                {fact.value}
              </Opener>
            </dd>
          </div>
        ))}
      </dl>
    </Frame>
  );
}

export function Notices({ block }: { block: Protocol.Notices }) {
  return (
    <Frame block={block}>
      <ul class="banner warn">
        {block.notices.map((notice) => (
          <li key={notice}>
            <Icon name="info" />
            <span>{notice}</span>
          </li>
        ))}
      </ul>
    </Frame>
  );
}

export function Empty({ block }: { block: Protocol.Empty }) {
  return (
    <Frame block={block}>
      <Message>{block.text}</Message>
    </Frame>
  );
}
