// The types that a client's caller may want to name.
export type { ChatInput, ChatTurn, Message, Session } from "./chat.ts";
export type { Page } from "./common.ts";
export type { UserEvent } from "./events.ts";
export type { Json, JsonObject } from "./json.ts";
export type { Cronjob, CronjobInput, Reminder, ReminderInput } from "./schedules.ts";
export type { Settings } from "./settings.ts";
export type { Pending, ResumeInput, Task, TaskError, TaskEvent, TaskFilter, TaskInput, TaskStatus } from "./tasks.ts";
export type { User } from "./users.ts";
