const MIB = 1024 * 1024;

export const LIMITS = {
  promptBytes: MIB,
  bodyBytes: 16 * MIB,
  fileBytes: 50 * MIB,
  batchItems: 1000,
  jsonDepth: 64,
  toolTextCharacters: 100_000,
  memoryBytes: 16 * MIB,
  contextIdCharacters: 500,
  subtaskDepth: 3,
} as const;
