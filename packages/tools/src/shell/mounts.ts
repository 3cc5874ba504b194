import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { isWithin } from "@taskherd/core/workspace/locate";

// Not all of /usr: images often keep an application and its .env in /usr/src.
const IN_ROOT = ["bin", "sbin", "lib", "lib32", "lib64"];
const IN_USR = [...IN_ROOT, "libexec", "share", "include"];
const PROGRAMS = [
  ...IN_ROOT.map((name) => `/${name}`),
  ...IN_USR.flatMap((name) => [`/usr/${name}`, `/usr/local/${name}`]),
];

/** What programs need from /etc, none of it secret. */
const ETC =
  /^(alternatives|ld\.so\.cache|localtime|os-release|fonts|mime\.types|protocols|services|terminfo|ca-certificates|crypto-policies|python[\d.]*|java-\d+-openjdk)$/;
const CERTIFICATES = [
  "ssl/certs",
  "ssl/cert.pem",
  "ssl/openssl.cnf",
  "pki/tls/certs",
  "pki/tls/cert.pem",
  "pki/ca-trust",
];

/** `--dir` first, since the parents that a mount makes by itself are closed to other users. */
export const mount = (kind: string, source: string, target = source): string[] => [
  "--dir",
  dirname(target),
  kind,
  source,
  target,
];

/** bubblewrap's arguments for the system's programs, read-only. `secret` folders that lie among them are covered. */
export function systemMounts(secret: string[]): string[] {
  const etc = [...readdirSync("/etc").filter((name) => ETC.test(name)), ...CERTIFICATES].map((name) => `/etc/${name}`);
  const programs = PROGRAMS.filter(existsSync);
  const isLink = (path: string): boolean => lstatSync(path).isSymbolicLink();
  const shown = [...programs.filter((path) => !isLink(path)), ...etc.filter(existsSync)];
  const covered = secret
    .filter(existsSync)
    .map((folder) => realpathSync(folder))
    .filter((folder) => shown.some((path) => path !== folder && isWithin(path, folder)));
  return [
    ...shown.flatMap((path) => mount("--ro-bind", path)),
    ...programs.filter(isLink).flatMap((path) => ["--symlink", readlinkSync(path), path]),
    ...covered.flatMap((folder) => ["--size", "4096", "--tmpfs", folder]),
  ];
}
