// Usage: pgx CONNECTION QUERY...
// Prints what each query gives for the schema "public", and the table "every", which it copies to
// "echo" by a batch and by COPY.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func query(conn *pgx.Conn, sql string, arguments ...any) [][]any {
	values := func(row pgx.CollectableRow) ([]any, error) { return row.Values() }
	return must(pgx.CollectRows(must(conn.Query(ctx, sql, arguments...)), values))
}

func main() {
	conn := must(pgx.Connect(ctx, os.Args[1]))
	check(conn.Ping(ctx))
	for _, name := range []string{"mood", "_mood"} {
		conn.TypeMap().RegisterType(must(conn.LoadType(ctx, name)))
	}
	for _, sql := range os.Args[2:] {
		fmt.Println(query(conn, sql, "public"))
	}

	rows := query(conn, "SELECT * FROM every ORDER BY id")
	fmt.Println(rows)
	fmt.Println(query(conn, "SELECT * FROM every ORDER BY id", pgx.QueryExecModeSimpleProtocol))
	fmt.Println(query(conn, "SELECT $1 + 1, $2 || '!'", pgx.QueryExecModeSimpleProtocol, 1, "it's"))
	fmt.Println(query(conn, "SELECT id FROM every WHERE id = ANY($1)", pgx.QueryExecModeExec, []int{1}))

	var names, places []string
	for index, field := range must(conn.Prepare(ctx, "", "TABLE every")).Fields {
		names = append(names, field.Name)
		places = append(places, fmt.Sprint("$", index+1))
	}
	batch := &pgx.Batch{}
	for _, row := range rows {
		batch.Queue("INSERT INTO echo VALUES ("+strings.Join(places, ",")+")", row...)
	}
	check(pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return tx.SendBatch(ctx, batch).Close() }))
	fmt.Println(must(conn.CopyFrom(ctx, pgx.Identifier{"echo"}, names, pgx.CopyFromRows(rows))))
	check(conn.DeallocateAll(ctx))
	check(conn.Close(ctx))
}
