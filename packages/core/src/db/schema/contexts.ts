export const CONTEXTS = "";
