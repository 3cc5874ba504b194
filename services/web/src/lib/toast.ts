import { Toast } from "@base-ui/react/toast";

export const toasts = Toast.createToastManager();

export const toast = (title: string): void => void toasts.add({ title });
export const toastError = (error: Error): void =>
  void toasts.add({ title: error.message, type: "error", timeout: 10_000 });
