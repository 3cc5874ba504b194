import { expect, test } from "vitest";
import { parseSkill } from "../src/skills/document.ts";

const parse = (text) => parseSkill(Buffer.from(text));
const withFields = (fields) => `---\n${fields}\n---\n\n# Steps\n\n---\nRun {baseDir}/go.sh\n`;
const description = "Fills forms: PDF, café menus";
const rest = "required_env_vars:\n  - PDF_KEY\n  - PDF_URL\nplatforms: [linux]";
const clean = withFields(`name: pdf-forms\ndescription: "${description}"\n${rest}`);

test.each(
  Object.entries({
    clean,
    bom: `\uFEFF${clean}`,
    crlf: clean.replaceAll("\n", "\r\n"),
    cr: clean.replaceAll("\n", "\r"),
    "blank lines first": `\n \n${clean}`,
    "trailing spaces": clean.replace(/^(---|name.*)$/gm, "$1  ").replace("---  \nRun", "---\nRun"),
    folded: withFields(`name: pdf-forms\ndescription: >\n  Fills forms:\n  PDF, café menus\n${rest}`),
    literal: withFields(`name: pdf-forms\ndescription: |\n  Fills forms:\n  PDF, café menus\n${rest}`),
    "single quotes": withFields(`name: 'pdf-forms'\ndescription: '${description}'\n${rest}`),
    "a bare colon": withFields(`name: pdf-forms\ndescription: Fills forms: PDF,\n  café menus\n${rest}`),
    "capitals and others": withFields(
      `Name: PDF Fórms!\nDescription: ${description}\nversion: 1.0\nx: {a: b}\n${rest}`,
    ),
    "lists as text": clean.replace(rest, "required_env_vars: PDF_KEY, PDF_URL\nplatforms: Linux\nrequires_toolsets:"),
  }),
)("SKILL.md loads the same: %s", (_, text) => {
  expect(parse(text)).toEqual({
    name: "pdf-forms",
    description,
    instructions: "# Steps\n\n---\nRun {baseDir}/go.sh",
    requiredVariables: ["PDF_KEY", "PDF_URL"],
    requiredTools: [],
    platforms: ["linux"],
  });
});

test.each([
  ["# Just text", /must begin with/],
  ["---\nname: a\ndescription: b", /no closing line/],
  [withFields("name: a"), /needs a description/],
  [withFields("name: 日本\ndescription: b"), /needs a letter/],
  [withFields("name: a\nname: b\ndescription: c"), /not valid YAML.*line 3/],
  [withFields("name: a\ndescription: [b]"), /must be text/],
  [withFields("name: a\ndescription: b\nplatforms: {linux: yes}"), /list of names/],
  [withFields("name: a\ndescription: *nowhere"), /not valid YAML/],
  [Buffer.from(`\uFEFF${clean}`, "utf16le"), /not UTF-8/],
])("a broken SKILL.md names its fault: %#", (text, message) => {
  expect(() => parse(text)).toThrow(expect.objectContaining({ status: 400, message: expect.stringMatching(message) }));
});
