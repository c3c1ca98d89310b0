// The blocks made of words and single numbers.
import type * as Protocol from "../protocol";
import { Icon, Message, Opener, Swatch } from "../shell/controls";
import { Frame } from "./Frame";

export function Lead({ block }: { block: Protocol.Lead }) {
  return (
    <Frame block={block}>
      <p class={`sentences ${block.quiet ? "quiet" : ""} ${block.tone && `banner ${block.tone}`}`}>
        {block.parts.map((part, position) =>
          typeof part === "string" ? (
            part
          ) : (
            <Opener key={position} class="strong" {...part}>
              {part.text}
            </Opener>
          ),
        )}
      </p>
    </Frame>
  );
}

export function Cards({ block }: { block: Protocol.Cards }) {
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
              {card.label}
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
            <dt data-tip={fact.hint || undefined}>{fact.label}</dt>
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
