/** A line, a row, an item of a JSON array, a text file, or a JSON file that is one object. */
export const MAX_RECORD_BYTES = 2 ** 28;
export const MAX_DEPTH = 200;
/** How many times its size a gzip file may unpack to, once past MAX_RECORD_BYTES. Text unpacks to about 5 times. */
export const MAX_GZIP_RATIO = 500;
/** Unpacked. A row group is the least of a Parquet file that can be read at once. */
export const MAX_ROW_GROUP_BYTES = 2 ** 30;
/** A file is given up on when this many records have been skipped before its first trace. */
export const MAX_OPENING_PROBLEMS = 10_000;

export const TOO_LARGE = `it is larger than the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB for one record`;
export const TOO_DEEP = `it is nested deeper than the limit of ${MAX_DEPTH} levels`;
