import { memo, type ReactNode } from "react";
import Renderer, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Clipped } from "./payload.tsx";

/** Parsing takes more than linear time on some texts, so a long one is shown as it is. */
const MAX_PARSED = 30_000;

function Outside({ href, children }: { href?: string; children: ReactNode }): ReactNode {
  if (!href) return children;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer" className="link">
      {children}
    </a>
  );
}

// An image's address can carry data out, so it becomes a link that a person must choose to follow.
const components: Components = {
  a: ({ href, children }) => <Outside href={href}>{children}</Outside>,
  img: ({ src, alt }) => <Outside href={src}>[image{alt && `: ${alt}`}]</Outside>,
  input: ({ checked }) => (checked ? "☑" : "☐"),
};

/** Raw HTML stays text, and only web and mail links are live. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  if (text.length > MAX_PARSED) return <Clipped text={text} />;
  return (
    <div className="markdown">
      <Renderer remarkPlugins={[remarkGfm]} components={components}>
        {text}
      </Renderer>
    </div>
  );
});
