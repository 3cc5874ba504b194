export const CHAT = "";
