package postgres

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tranquil/tranquil/internal/db/remote"
	"github.com/tranquil/tranquil/internal/fault"
)

// dataMessages replaces the server's messages for common data exceptions, since those quote the value.
var dataMessages = map[string]string{
	"22001": "A text is too long for its column.",
	"22003": "A number is out of range.",
	"22007": "A date or time is not well formed.",
	"22008": "A date or time is out of range.",
	"22012": "The arguments lead to a division by zero.",
	"2201W": "A limit must not be negative.",
	"2201X": "An offset must not be negative.",
}

// staleError marks the failure of a cached plan that a migration may have outdated.
type staleError struct{ error }

func (e staleError) Unwrap() error { return e.error }

func isStale(err error) bool {
	_, stale := errors.AsType[staleError](err)
	return stale
}

// mayBeStale reports whether an error is one that an outdated plan can cause after a table or type has changed.
func mayBeStale(err error) bool {
	code := codeOf(err)
	return errors.Is(err, errColumnsChanged) || isMismatch(code) ||
		code == "0A000" || code == "26000" || code == "42704" || code == "42P05" || code == "XX000"
}

// isSerializationFailure is also true of a deadlock. After either, the transaction is worth retrying.
func isSerializationFailure(err error) bool {
	code := codeOf(err)
	return code == "40001" || code == "40P01"
}

// isStandby reports whether the server refused to begin a serializable transaction, as only a standby does.
func isStandby(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.Code == "0A000" && server.Routine == "call_enum_check_hook"
}

// isBadGeometry reports whether PostGIS refused a value. It gives that the code of an internal error.
func isBadGeometry(err error) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && server.Code == "XX000" && server.File == "lwgeom_pg.c"
}

func isOversized(err error) bool {
	_, oversized := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err)
	return oversized
}

// codeOf is an error's SQLSTATE, if it has one.
func codeOf(err error) string {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server.Code
	}
	return ""
}

func isDisconnection(err error) bool {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server.SeverityUnlocalized == "FATAL" || strings.HasPrefix(server.Code, "08")
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// translate converts an error to a fault that the caller may see.
func translate(ctx context.Context, err error) error {
	code := codeOf(err)
	switch {
	case ctx.Err() != nil:
		return fault.From(ctx.Err())
	case isStandby(err):
		return remote.ErrReadOnly.Because(err)
	case isOversized(err):
		return remote.ErrOversized.Because(err)
	case isDisconnection(err), strings.HasPrefix(code, "53"), strings.HasPrefix(code, "57P"):
		return remote.ErrUnreachable.Because(err)
	case isSerializationFailure(err), code == "55P03":
		return remote.ErrContended.Because(err)
	case code == "42P01", code == "42703": // the table or column existed when the app loaded, so a migration is under way
		return remote.ErrMigrating.Because(err)
	case code == "57014":
		return fault.From(context.DeadlineExceeded).Because(err)
	case strings.HasPrefix(code, "54"):
		return fault.New(fault.TooLarge, "A value or the request is too large for the database.").Because(err)
	case dataMessages[code] != "":
		return fault.New(fault.InvalidArguments, "%s", dataMessages[code]).Because(err)
	case strings.HasPrefix(code, "22"), isBadGeometry(err):
		return fault.New(fault.InvalidArguments, "A value does not fit the type that the database expects.").Because(err)
	}
	if violation := violationIn(err); violation != nil {
		return constraintFault(violation, nil)
	}
	return fault.From(err)
}
