import { expect, test } from "vitest";
import { parseDotenv } from "../src/dotenv.ts";

const CLEAN = `# a=b\nPORT=7400\nEMPTY=\nDIR=/srv/données # ours\nURL="postgres://u:p#1@db/x?a=b"\nPEM='one\n  two'\nLAST=1\n`;
const VALUES = {
  PORT: "7400",
  EMPTY: "",
  DIR: "/srv/données",
  URL: "postgres://u:p#1@db/x?a=b",
  PEM: "one\n  two",
  LAST: "1",
};

test.each([
  ["clean", CLEAN],
  ["with a BOM", `\uFEFF${CLEAN}`],
  ["with CRLF", CLEAN.replaceAll("\n", "\r\n")],
  ["with CR", CLEAN.replaceAll("\n", "\r")],
  ["with a line of spaces", CLEAN.replace("EMPTY", "  \t\nEMPTY")],
  ["with stray spaces", CLEAN.replace(/^(\w+)=/gm, "  $1 =\u00a0").replace("7400", "7400  ")],
  ["with export", CLEAN.replace(/^(\w+)=/gm, "export $1=")],
  ["with no last line break", CLEAN.trim()],
])("a .env file %s gives the same variables", (_, text) => {
  expect(parseDotenv(text)).toEqual(VALUES);
});

test.each([
  ["A=1\nsk-pasted-key\nB=2", ".env, line 2: expected NAME=value, or # before a comment."],
  ['A="open\nB=2', ".env, line 1: the quote around A's value is never closed."],
])("%j is refused by its line, without its text", (text, message) => {
  expect(() => parseDotenv(text)).toThrow(message);
});
