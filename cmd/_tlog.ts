/** What the commands that read a transparency log share. */

/** The log is the first operand, and may be in an archive. */
export const LOG_OPERAND = { format: "tlog", operandCount: 1 };
