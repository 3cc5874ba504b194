import pg from "pg";
import { StartupError } from "../errors.ts";
import { type Part, type Table, tablesIn } from "./format.ts";

const { escapeIdentifier: quoted } = pg;

/** Fills the tables, inside the caller's transaction. */
export class RowRestorer {
  readonly #client: pg.ClientBase;
  readonly #tables: Table[];

  private constructor(client: pg.ClientBase, tables: Table[]) {
    this.#client = client;
    this.#tables = tables;
  }

  static async begin(client: pg.ClientBase): Promise<RowRestorer> {
    const tables = await tablesIn(client);
    await client.query(`truncate ${tables.map(({ name }) => quoted(name))}`);
    // What triggers would write is in the backup already.
    for (const { name } of tables) await client.query(`alter table ${quoted(name)} disable trigger user`);
    return new RowRestorer(client, tables);
  }

  /** Columns go by name, so that those which later migrations added take their defaults. */
  async add({ name, columns }: Extract<Part, { kind: "table" }>, rows: string[]): Promise<void> {
    const known = this.#tables.find((table) => table.name === name)?.columns;
    const values = columns.map((column, index) => {
      const type = known?.find((each) => each.name === column)?.type;
      if (!type) throw new StartupError(`The backup has ${name}.${column}, which this database lacks.`);
      return `(stored->>${index})::${type}`;
    });
    await this.#client.query(
      `insert into ${quoted(name)} (${columns.map(quoted)}) overriding system value
      select ${values} from jsonb_array_elements($1) as stored`,
      [`[${rows}]`],
    );
  }

  async finish(): Promise<void> {
    for (const { name, columns } of this.#tables) {
      await this.#client.query(`alter table ${quoted(name)} enable trigger user`);
      for (const column of columns.filter(({ identity }) => identity)) {
        const text = `select setval(pg_get_serial_sequence($1, $2), max(${quoted(column.name)})) from ${quoted(name)}`;
        await this.#client.query(text, [quoted(name), column.name]);
      }
    }
    // Their tasks are then taken over as after any crash.
    await this.#client.query("update workers set state = 'lost' where state in ('live', 'draining')");
    await this.#client.query(`analyze ${this.#tables.map(({ name }) => quoted(name))}`);
  }
}
