export const TELEGRAM = "";
