package mysql

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// storeDialect has no RETURNING, so it locks and reads rows before or after it changes them.
type storeDialect struct{ dialect }

func (storeDialect) Upsert(row db.NewRow, keyLength int) db.SQL {
	var assignments []db.SQL
	for i := keyLength; i < len(row.Columns); i++ {
		assignments = append(assignments, db.Format(row.Columns[i]+" = ?", row.Values[i]))
	}
	return db.Format("? ON DUPLICATE KEY UPDATE ?", row.Insert(), db.Join(", ", assignments...))
}

// InsertIfAbsent cannot use INSERT IGNORE, which would also cut a value that is too long.
func (storeDialect) InsertIfAbsent(row db.NewRow) db.SQL {
	return db.Format("? ON DUPLICATE KEY UPDATE "+row.Columns[0]+" = "+row.Columns[0], row.Insert())
}

// InsertSerial has a duplicate set the last generated number to 0, since the row that is found counts as affected.
func (storeDialect) InsertSerial(ctx context.Context, tx db.Tx, row db.NewRow, column string) (int64, error) {
	keep := column + " = " + column + " + LAST_INSERT_ID(0)"
	if _, err := tx.Exec(ctx, db.Format("? ON DUPLICATE KEY UPDATE "+keep, row.Insert()), nil); err != nil {
		return 0, err
	}
	last, err := db.First(ctx, tx, lastSerial)
	if err != nil {
		return 0, err
	}
	serial, _ := last[0].Value.(value.Int)
	return int64(serial), nil
}

func (storeDialect) DeleteReturning(ctx context.Context, tx db.Tx, rows db.Selection, each func(db.Row) error) error {
	return changeSelected(ctx, tx, rows, db.Raw("DELETE "+rows.Alias+" FROM "+rows.Table+" AS "+rows.Alias), each)
}

func (storeDialect) UpdateReturning(ctx context.Context, tx db.Tx, rows db.Selection, set db.SQL, each func(db.Row) error) error {
	return changeSelected(ctx, tx, rows, db.Format("UPDATE "+rows.Table+" AS "+rows.Alias+" SET ?", set), each)
}

func changeSelected(ctx context.Context, tx db.Tx, rows db.Selection, change db.SQL, each func(db.Row) error) error {
	found := false
	query := db.Format("SELECT "+rows.Columns+" FROM "+rows.Table+" AS "+rows.Alias+" WHERE ? FOR UPDATE", rows.Where)
	err := tx.Query(ctx, query, func(row db.Row) error {
		found = true
		return each(row)
	})
	if err == nil && found {
		_, err = tx.Exec(ctx, db.Format("? WHERE ?", change, rows.Where), nil)
	}
	return err
}

// IncrementRate assigns calls first, since an assignment sees those before it.
func (storeDialect) IdleClients() db.SQL { return db.Raw("used = 1 AND " + db.Unconnected) }

func (storeDialect) IncrementRate(ctx context.Context, engine db.Engine, increment db.RateIncrement, each func(db.Row) error) error {
	server, caller := bindText(increment.Server), bindText(increment.Caller)
	now, end := db.Millis(increment.Now), db.Millis(increment.Now.Add(increment.Window))
	return engine.Write(ctx, func(tx db.Tx) error {
		_, err := tx.Exec(ctx, db.Format(`INSERT INTO tranquil_rates (server, caller, ends_at, calls) VALUES (?, ?, ?, 1)
			ON DUPLICATE KEY UPDATE calls = IF(ends_at > ?, calls + 1, 1), ends_at = IF(ends_at > ?, ends_at, ?)`,
			server, caller, end, now, now, end), nil)
		if err != nil {
			return err
		}
		return tx.Query(ctx, db.Format("SELECT calls, ends_at FROM tranquil_rates WHERE server = ? AND caller = ?", server, caller), each)
	})
}

// ClaimMessages names its indexes, since on a small table the server would rather scan, and so lock every row.
func (storeDialect) ClaimMessages(ctx context.Context, tx db.Tx, claim db.MessageClaim, columns string, each func(db.Row) error) error {
	var keys []db.SQL
	err := tx.Query(ctx, db.Format(`SELECT invocation_id, name FROM tranquil_calls FORCE INDEX (tranquil_calls_due)
		WHERE integration = ? AND due_at <= ? ORDER BY due_at LIMIT `+strconv.Itoa(claim.Limit)+` FOR UPDATE SKIP LOCKED`,
		bindText(claim.Integration), db.Millis(claim.DueBy)), func(row db.Row) error {
		keys = append(keys, db.Query("invocation_id = ? AND name = ?", row.Value(0), row.Value(1)))
		return nil
	})
	if err != nil || len(keys) == 0 {
		return err
	}
	const table = "tranquil_calls FORCE INDEX (PRIMARY)"
	claimed := db.Join(" OR ", keys...)
	_, err = tx.Exec(ctx, db.Format("UPDATE "+table+" SET lease = ?, due_at = ?, updated_at = ?, "+
		"attempts = attempts + 1, claims = claims + 1 WHERE ?",
		bindText(claim.Lease), db.Millis(claim.LeaseUntil), db.Millis(time.Now()), claimed), nil)
	if err != nil {
		return err
	}
	return tx.Query(ctx, db.Format("SELECT "+columns+" FROM "+table+" WHERE ?", claimed), each)
}

func (d storeDialect) Migrations(group string) [][]string {
	versions := make([][]string, len(migrations[group]))
	for i, statements := range migrations[group] {
		for _, statement := range statements {
			versions[i] = append(versions[i], strings.ReplaceAll(statement, "{options}", d.tableOptions()))
		}
	}
	return versions
}

func (d dialect) tableOptions() string {
	return "ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE " + d.exactCollation()
}
