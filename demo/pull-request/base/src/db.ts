export interface Queryable {
  /** Runs one statement, binding `params` to $1, $2 and so on. */
  query<Row>(sql: string, params: readonly unknown[]): Promise<Row[]>;
}

export interface Db extends Queryable {
  /** Runs `work` at READ COMMITTED. Commits if it resolves; rolls back and rethrows if it rejects. */
  transaction<T>(work: (tx: Queryable) => Promise<T>): Promise<T>;
}
