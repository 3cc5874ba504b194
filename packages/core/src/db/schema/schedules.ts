export const SCHEDULES = "";
