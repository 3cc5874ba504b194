import { describeIssues, didYouMean } from "@taskherd/contract/problems";
import type { z } from "zod";
import { type ApiError, invalid } from "./errors.ts";

const SHOWN_FIELDS = 5;

export const explainIssue: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === "invalid_type" && issue.input === undefined) return "required";
  if (issue.code !== "unrecognized_keys") return undefined;
  const known = Object.keys((issue.inst as z.ZodObject | undefined)?.shape ?? {});
  const named = issue.keys
    .slice(0, SHOWN_FIELDS)
    .map((key) => `Unknown field "${key.slice(0, 200)}".${didYouMean(key, known)}`);
  return named.join(" ");
};

const SHOWN_ISSUES = 20;

export const refusalOf = ({ issues }: z.ZodError): ApiError =>
  invalid(
    describeIssues(issues),
    issues.slice(0, SHOWN_ISSUES).map(({ path, message }) => ({ field: path.join("."), message })),
  );
