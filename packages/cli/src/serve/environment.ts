import { describeIssues } from "@taskherd/contract/problems";
import { queueName } from "@taskherd/contract/tasks";
import { StartupError } from "@taskherd/core/errors";
import { z } from "zod";
import { DEFAULT_PORT, dataFolder } from "../local.ts";

const text = z.string().optional();
const whole = (min: number, max: number) =>
  z.coerce.number({ error: "expected a whole number" }).int().min(min).max(max);
const seconds = (min: number) => z.coerce.number({ error: "expected a number of seconds" }).min(min).max(86_400);
const url = (schemes: RegExp, example: string) =>
  z.string().regex(schemes, `expected a URL such as ${example}`).optional();
const postgresUrl = url(/^postgres(ql)?:\/\//, "postgres://user:password@host:5432/taskherd");
const list = (fallback: string) =>
  z
    .string()
    .default(fallback)
    .transform((given) => [
      ...new Set(
        given
          .split(",")
          .map((item) => item.trim())
          .filter(Boolean),
      ),
    ]);
/** As a browser sends it: in lower case, with no path and no default port. */
const origin = z
  .string()
  .refine(
    (given) => given === "*" || (/^[\w-]+:\/\/[^*]+$/.test(given) && URL.canParse(given)),
    "expected an origin such as https://app.example.com, or *",
  )
  .transform((given) => (/^https?:/i.test(given) ? new URL(given).origin : given));

const environment = z.object({
  DATABASE_URL: postgresUrl,
  DATABASE_DIRECT_URL: postgresUrl,
  REDIS_URL: url(/^rediss?:\/\//, "redis://host:6379"),
  TASKHERD_DB_POOL: whole(1, 1000).default(10),
  TASKHERD_DATA_DIR: text.transform(dataFolder),
  HOST: z.string().default("127.0.0.1"),
  PORT: whole(0, 65_535).default(DEFAULT_PORT),
  TASKHERD_WORKER_PORT: whole(0, 65_535).optional(),
  TASKHERD_ADMIN_KEY: z
    .string()
    .regex(/^[!-~]+$/, "use ASCII characters and no spaces")
    .optional(),
  TASKHERD_ENCRYPTION_KEY: text,
  TASKHERD_ENCRYPTION_KEY_PREVIOUS: text,
  TASKHERD_MODEL: text,
  TASKHERD_CONCURRENCY: whole(1, 100_000).default(100),
  TASKHERD_QUEUES: list("default").pipe(z.array(queueName).min(1)),
  TASKHERD_LEASE_SECONDS: seconds(1).default(10),
  TASKHERD_GRACE_SECONDS: seconds(0).default(75),
  TASKHERD_SHELL: text,
  TASKHERD_ALLOW_HOSTS: z.string().default(""),
  TASKHERD_ALLOW_IMPORTS: z.string().default(""),
  TASKHERD_CORS_ORIGINS: list("").pipe(z.array(origin)),
  TASKHERD_TELEGRAM_URL: url(/^https?:\/\//, "https://api.telegram.org"),
  LOG_LEVEL: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["trace", "debug", "info", "warn", "error", "fatal", "silent"]))
    .default("info"),
  TZ: text,
});

export const VARIABLE_NAMES = Object.keys(environment.shape);

export type Variables = Record<string, string | undefined>;
export type Environment = z.output<typeof environment>;

/** A blank variable counts as unset. */
export function readEnvironment(variables: Variables): Environment {
  const given = Object.entries(variables).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : []));
  const parsed = environment.safeParse(Object.fromEntries(given));
  if (!parsed.success) throw new StartupError(describeIssues(parsed.error.issues));
  if (parsed.data.REDIS_URL && !parsed.data.DATABASE_URL) {
    throw new StartupError(
      "REDIS_URL is set, but DATABASE_URL is not. The embedded database needs no Redis: unset one, or set both.",
    );
  }
  return parsed.data;
}
