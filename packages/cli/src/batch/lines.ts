import { withoutNulls } from "@taskherd/contract/nulls";
import { describeIssues, didYouMean } from "@taskherd/contract/problems";
import { type TaskBatchInput, type TaskInput, taskBatchInput } from "@taskherd/contract/tasks";
import { UsageError } from "../exit.ts";
import { parseObject } from "../read.ts";

export interface Line {
  number: number;
  task: TaskBatchInput["tasks"][number];
}

const SHOWN_PROBLEMS = 10;
const ITEM = taskBatchInput.shape.tasks.element;
const FIELDS = Object.keys(ITEM.shape);

/** Every task of a JSONL text, or an error that names the lines at fault. */
export function parseLines(name: string, text: string, defaults: TaskInput = {}): Line[] {
  if (text.trimStart().startsWith("[")) {
    throw new UsageError(`${name} is a JSON array, but each line must be one task. To convert it: jq -c '.[]'`);
  }
  const lines: Line[] = [];
  const problems: string[] = [];
  for (const [index, content] of text.split(/\r\n|\r|\n/).entries()) {
    if (!content.trim()) continue;
    try {
      lines.push({ number: index + 1, task: parseLine(`${name}:${index + 1}`, content.trim(), defaults) });
    } catch (error) {
      if (problems.push((error as Error).message) === SHOWN_PROBLEMS) break;
    }
  }
  if (problems.length > 0)
    throw new UsageError(`Nothing was queued. Each line must be one task, as a JSON object.\n${problems.join("\n")}`);
  if (lines.length === 0)
    throw new UsageError(`${name} holds no task. Each line is one, such as {"prompt": "Say hello"}.`);
  return lines;
}

function parseLine(place: string, content: string, defaults: TaskInput): Line["task"] {
  // Tools that export tables write null for an empty cell.
  const given = Object.entries(parseObject(place, content)).filter(([, value]) => value !== null);
  const unknown = given.find(([field]) => !FIELDS.includes(field))?.[0];
  if (unknown !== undefined) {
    const hint = didYouMean(unknown.toLowerCase(), FIELDS) || " Your own fields go under metadata.";
    throw new UsageError(`${place}: a task has no field "${unknown}".${hint}`);
  }
  const fields = { ...defaults, ...Object.fromEntries(given) };
  const checked = ITEM.safeParse(withoutNulls(ITEM, fields));
  if (!checked.success) throw new UsageError(`${place}: ${describeIssues(checked.error.issues)}`);
  const task = checked.data;
  if (!task.prompt === !task.workflow) throw new UsageError(`${place}: give either a prompt or a workflow`);
  return defaults.metadata ? { ...task, metadata: { ...defaults.metadata, ...task.metadata } } : task;
}
