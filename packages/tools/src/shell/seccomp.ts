// A classic BPF program for seccomp(2). It closes the parts of the kernel that namespaces do not divide.

const ARCHITECTURES = {
  x64: { audit: 0xc000_003e, socket: 41, clone: 56, unshare: 272, keys: [248, 249, 250], tracing: [321, 298, 323] },
  arm64: { audit: 0xc000_00b7, socket: 198, clone: 220, unshare: 97, keys: [217, 218, 219], tracing: [280, 241, 282] },
};
/** clone3 and io_uring take their arguments in memory, where a filter cannot see them. Programs fall back. */
const OPAQUE_CALLS = [435, 425, 426, 427];
const X32_CALLS = 0x4000_0000;
const CLONE_NEWUSER = 0x1000_0000;
const AF_VSOCK = 40;

type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, operand: number];

const [EQUALS, AT_LEAST, HAS_BIT] = [0x15, 0x35, 0x45];
const LOAD_CALL: Instruction = [0x20, 0, 0, 0];
const LOAD_ARCHITECTURE: Instruction = [0x20, 0, 0, 4];
const LOAD_FIRST_ARGUMENT: Instruction = [0x20, 0, 0, 16];
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff_0000];
const EPERM: Instruction = [0x06, 0, 0, 0x0005_0001];
const ENOSYS: Instruction = [0x06, 0, 0, 0x0005_0026];

const when = (test: number, operand: number, ...body: Instruction[]): Instruction[] => [
  [test, 0, body.length, operand],
  ...body,
];

const refuseArgument = (call: number, test: number, operand: number): Instruction[] =>
  when(EQUALS, call, LOAD_FIRST_ARGUMENT, ...when(test, operand, EPERM), ALLOW);

export function seccompFilter(): Buffer {
  if (process.arch !== "x64" && process.arch !== "arm64") throw new Error(`it does not support ${process.arch}`);
  const { audit, socket, clone, unshare, keys, tracing } = ARCHITECTURES[process.arch];
  const rules = [
    LOAD_CALL,
    ...when(AT_LEAST, X32_CALLS, ENOSYS),
    ...[...OPAQUE_CALLS, ...keys, ...tracing].flatMap((call) => when(EQUALS, call, ENOSYS)),
    ...refuseArgument(clone, HAS_BIT, CLONE_NEWUSER),
    ...refuseArgument(unshare, HAS_BIT, CLONE_NEWUSER),
    ...refuseArgument(socket, EQUALS, AF_VSOCK),
    ALLOW,
  ];
  const program = [LOAD_ARCHITECTURE, ...when(EQUALS, audit, ...rules), ENOSYS];
  const words = program.flatMap(([code, ifTrue, ifFalse, operand]) => [
    code | (ifTrue << 16) | (ifFalse << 24),
    operand,
  ]);
  return Buffer.from(Uint32Array.from(words).buffer);
}
