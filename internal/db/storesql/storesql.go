// Package storesql implements db.StoreDialect for SQLite and PostgreSQL, which share RETURNING, ON CONFLICT,
// partial indexes and transactional DDL. An engine without those implements the interface in its own folder.
package storesql

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Dialect is a db.StoreDialect. Its fields are the SQL in which the two engines differ.
type Dialect struct {
	// SerialKey is the engine's db.Dialect.SerialKey.
	SerialKey string
	// SkipLocked ends the SELECT with which a worker claims rows. It is empty if there is only one writer at a time.
	SkipLocked string
	// LockMigrations is a statement that waits for any other migration. It is empty if there is only one writer at a time.
	LockMigrations db.SQL
	// LacksHashJoins says that the engine joins only by probing an index, which is quick only in the order of that index.
	LacksHashJoins bool
}

// IdleClients implements db.StoreDialect.
func (d *Dialect) IdleClients() db.SQL {
	if d.LacksHashJoins { // the subquery reads two indexes in the order of ids, and + 0 rules out the index on used
		return db.Raw("used + 0 = 1 AND id IN (SELECT id FROM tranquil_clients WHERE " + db.Unconnected + ")")
	}
	return db.Raw("used = 1 AND " + db.Unconnected)
}

// Migrations implements db.StoreDialect.
func (d *Dialect) Migrations(group string) [][]string {
	versions := make([][]string, len(migrations[group]))
	for i, statements := range migrations[group] {
		for _, statement := range statements {
			versions[i] = append(versions[i], strings.ReplaceAll(statement, "{serial}", d.SerialKey))
		}
	}
	return versions
}

// Migrate runs fn in one transaction, so a migration that fails leaves nothing behind.
func (d *Dialect) Migrate(ctx context.Context, engine db.Engine, fn func(db.Tx) error) error {
	const createVersions = "CREATE TABLE IF NOT EXISTS tranquil_format (part TEXT NOT NULL PRIMARY KEY, version BIGINT NOT NULL)"
	return engine.Write(ctx, func(tx db.Tx) error {
		if !d.LockMigrations.IsEmpty() {
			if _, err := tx.Exec(ctx, d.LockMigrations, nil); err != nil {
				return err
			}
		}
		if _, err := tx.Exec(ctx, db.Raw(createVersions), nil); err != nil {
			return err
		}
		return fn(tx)
	})
}

// Upsert implements db.StoreDialect.
func (*Dialect) Upsert(row db.NewRow, keyLength int) db.SQL {
	var assignments []string
	for _, column := range row.Columns[keyLength:] {
		assignments = append(assignments, column+" = excluded."+column)
	}
	key := strings.Join(row.Columns[:keyLength], ", ")
	return db.Format("? ON CONFLICT ("+key+") DO UPDATE SET "+strings.Join(assignments, ", "), row.Insert())
}

// InsertIfAbsent implements db.StoreDialect.
func (*Dialect) InsertIfAbsent(row db.NewRow) db.SQL {
	return db.Format("? ON CONFLICT DO NOTHING", row.Insert())
}

// InsertSerial implements db.StoreDialect.
func (*Dialect) InsertSerial(ctx context.Context, tx db.Tx, row db.NewRow, column string) (int64, error) {
	var serial value.Int
	_, err := tx.Exec(ctx, db.Format("? ON CONFLICT DO NOTHING RETURNING "+column, row.Insert()), func(inserted db.Row) error {
		serial, _ = inserted.Value(0).(value.Int)
		return nil
	})
	return int64(serial), err
}

// DeleteReturning implements db.StoreDialect.
func (*Dialect) DeleteReturning(ctx context.Context, tx db.Tx, rows db.Selection, each func(db.Row) error) error {
	_, err := tx.Exec(ctx, db.Format("DELETE FROM "+rows.Table+" AS "+rows.Alias+" WHERE ? RETURNING "+rows.Columns, rows.Where), each)
	return err
}

// UpdateReturning implements db.StoreDialect.
func (*Dialect) UpdateReturning(ctx context.Context, tx db.Tx, rows db.Selection, set db.SQL, each func(db.Row) error) error {
	_, err := tx.Exec(ctx, db.Format("UPDATE "+rows.Table+" AS "+rows.Alias+" SET ? WHERE ? RETURNING "+rows.Columns, set, rows.Where),
		each)
	return err
}

// IncrementRate makes one round trip.
func (*Dialect) IncrementRate(ctx context.Context, engine db.Engine, increment db.RateIncrement, each func(db.Row) error) error {
	now := db.Millis(increment.Now)
	return engine.AutoCommit(ctx, db.Format(`INSERT INTO tranquil_rates AS r (server, caller, ends_at, calls) VALUES (?, ?, ?, 1)
		ON CONFLICT (server, caller) DO UPDATE SET
			calls = CASE WHEN r.ends_at > ? THEN r.calls + 1 ELSE 1 END,
			ends_at = CASE WHEN r.ends_at > ? THEN r.ends_at ELSE excluded.ends_at END
		RETURNING calls, ends_at`,
		text(increment.Server), text(increment.Caller), db.Millis(increment.Now.Add(increment.Window)), now, now), each)
}

// ClaimMessages materializes its SELECT, since a planner that ran it twice could lease more rows than the limit.
func (d *Dialect) ClaimMessages(ctx context.Context, tx db.Tx, claim db.MessageClaim, columns string, each func(db.Row) error) error {
	_, err := tx.Exec(ctx, db.Format(`
		WITH due AS MATERIALIZED (
			SELECT invocation_id, name FROM tranquil_calls WHERE integration = ? AND due_at <= ? ORDER BY due_at LIMIT ?)
		UPDATE tranquil_calls SET lease = ?, due_at = ?, updated_at = ?, attempts = attempts + 1, claims = claims + 1
		WHERE (invocation_id, name) IN (SELECT invocation_id, name FROM due)
		RETURNING `+columns,
		text(claim.Integration), db.Millis(claim.DueBy), db.Raw(strconv.Itoa(claim.Limit)+d.SkipLocked),
		text(claim.Lease), db.Millis(claim.LeaseUntil), db.Millis(time.Now())), each)
	return err
}

func text(s string) db.SQL { return db.Bind(value.Text(s)) }
