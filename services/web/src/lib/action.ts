import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import { refresh } from "./data.ts";
import { toastError } from "./toast.ts";

/** A change on the server. Whether or not it succeeds, what is on the screen is read again. */
export function useAction<Input = void, Result = unknown>(
  run: (input: Input) => Result | Promise<Result>,
  onError: (error: Error) => void = toastError,
): UseMutationResult<Result, Error, Input> {
  return useMutation({
    mutationFn: async (input: Input) => run(input),
    onError,
    onSettled: () => void refresh(),
  });
}
