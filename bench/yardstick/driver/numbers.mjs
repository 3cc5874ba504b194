export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** Nearest-rank percentile. */
export const percentile = (values, rank) =>
  values.toSorted((a, b) => a - b)[Math.ceil((rank / 100) * values.length) - 1];
