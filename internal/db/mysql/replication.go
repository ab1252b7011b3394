package mysql

import (
	"context"
	"errors"
	"fmt"

	"github.com/tranquil/tranquil/internal/db"
)

var errNoGTIDs = errors.New("its lag cannot be told, since the primary logs no GTIDs: set log_bin and, on MySQL, gtid_mode = ON")

// Position is the set of the transactions that the server has logged.
func (e *engine) Position(ctx context.Context) (string, error) {
	query := "SELECT @@log_bin AND @@gtid_mode = 'ON', @@global.gtid_executed"
	if e.dialect.mariaDB {
		query = "SELECT @@log_bin <> 0, @@gtid_binlog_pos"
	}
	row, err := e.firstTexts(ctx, query)
	if err != nil {
		return "", err
	} else if row[0] != "1" {
		return "", errNoGTIDs
	}
	return row[1], nil
}

// OpenStandby shares the primary's schema, so that a result has the same types whichever of them answers.
func (e *engine) OpenStandby(ctx context.Context, options db.Options) (db.Standby, error) {
	standby, err := open(ctx, options)
	if err != nil {
		return nil, err
	}
	if standby.dialect.mariaDB != e.dialect.mariaDB || standby.config.DBName != e.config.DBName {
		return nil, errors.Join(errors.New("it must be the same program as the primary, and name the same database"), standby.Close())
	}
	standby.schema = e.schema
	return standby, nil
}

func (e *engine) HasReached(ctx context.Context, position string) (bool, error) {
	query := "SELECT GTID_SUBSET(_ascii X'%x', @@global.gtid_executed)"
	if e.dialect.mariaDB {
		query = "SELECT MASTER_GTID_WAIT(_ascii X'%x', 0) = 0"
	}
	row, err := e.firstTexts(ctx, fmt.Sprintf(query, position))
	return err == nil && row[0] == "1", err
}

// firstTexts runs a query of the engine's own that always gives one row.
func (e *engine) firstTexts(ctx context.Context, query string) (row []string, err error) {
	err = e.inspect(ctx, func(c *connection) error {
		rows, err := c.texts(ctx, query)
		if err == nil {
			row = rows[0]
		}
		return err
	})
	return row, err
}
