// Usage: node main.js CONNECTION QUERY...
// Prints what each query gives for the schema "public", and the table "every", which it copies to
// "echo". CONNECTION is in libpq's form.
const { Pool } = require("pg");

async function main(connection, ...queries) {
  const given = Object.fromEntries(connection.split(" ").map((pair) => pair.split("=")));
  const pool = new Pool({ ...given, database: given.dbname, statement_timeout: 100000 });
  const show = (result) => console.log(result.command, result.rowCount, JSON.stringify(result.rows));
  for (const sql of queries) {
    show(await pool.query(sql, ["public"]));
  }

  const every = await pool.query({ text: "SELECT * FROM every ORDER BY id", rowMode: "array" });
  show(every);
  const places = every.fields.map((_, index) => `$${index + 1}`);
  const client = await pool.connect();
  await client.query("BEGIN");
  for (const values of every.rows) {
    show(await client.query({ name: "add", text: `INSERT INTO echo VALUES (${places})`, values }));
  }
  await client.query("COMMIT");
  client.release();

  show(await pool.query("SELECT id FROM every WHERE id = ANY($1) LIMIT $2", [[1, 7], 5]));
  await pool.query("SELECT 1 / $1", [0]).catch((error) => console.log(error.code));
  await pool.end();
}

main(...process.argv.slice(2));
