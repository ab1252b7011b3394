package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"net"
	"slices"
	"strings"

	sqldriver "github.com/go-sql-driver/mysql"

	"github.com/tranquil/tranquil/internal/db/remote"
	"github.com/tranquil/tranquil/internal/fault"
)

var (
	errTooLarge   = fault.New(fault.TooLarge, "A value or the request is too large for the database.")
	errMisfit     = fault.New(fault.InvalidArguments, "A value does not fit the type that the database expects.")
	errCharacter  = fault.New(fault.InvalidArguments, "A text has a character that its column's character set lacks.")
	errRange      = fault.New(fault.InvalidArguments, "A number is out of range.")
	errPattern    = fault.New(fault.TooLarge, "The pattern is too large for the text that it is tried on. Use a simpler one.")
	errLongResult = fault.New(fault.TooLarge, "A value that the statement builds is longer than the database allows. Narrow the request.")
	errLongSort   = fault.New(fault.TooLarge, "The database cannot sort or group by a text of more than %d characters.", mostCharacters)
	errUntrimmed  = fault.New(fault.TooLarge, "A JSON document is too large to have its excluded members taken out. Leave that field out.")

	errManyWarnings = fault.New(fault.TooLarge,
		"The statement raised more warnings than the database keeps, so a value may have been lost unnoticed. Narrow the request.")
)

// The server's error numbers.
const (
	outOfSortMemory  = 1038
	duplicateTable   = 1050
	duplicateColumn  = 1060
	duplicateIndex   = 1061
	tooManyPrepared  = 1461
	mixedCollations  = 1267
	packetTooLarge   = 1153
	nullInColumn     = 1048
	duplicateEntry   = 1062
	noDefault        = 1364
	viewCheckFailed  = 1369
	rowIsReferenced  = 1451
	noReferencedRow  = 1452
	signalled        = 1644
	checkFailed      = 3819
	mariaCheckFailed = 4025
)

// faults replaces the server's messages, which quote values, by its error numbers.
var faults = map[uint16]*fault.Error{
	// Out of memory, connections or disk.
	1037: remote.ErrUnreachable, 1040: remote.ErrUnreachable, 1041: remote.ErrUnreachable, 1114: remote.ErrUnreachable,
	1203: remote.ErrUnreachable, 1226: remote.ErrUnreachable, tooManyPrepared: remote.ErrUnreachable,
	// The table or column existed when the app loaded, so a migration is under way.
	1054: remote.ErrMigrating, 1146: remote.ErrMigrating, 1356: remote.ErrMigrating, 1412: remote.ErrMigrating, 1615: remote.ErrMigrating,
	outOfSortMemory: errTooLarge, 1116: errTooLarge, 1118: errTooLarge, packetTooLarge: errTooLarge,
	groupWasCut: errLongResult, tooLargeToZip: errLongResult, pastPacket: errLongResult, regexGaveUp: errPattern,
	1390: errTooLarge, 1436: errTooLarge, 1473: errTooLarge, 3157: errTooLarge,
	1210: errMisfit, 1265: errMisfit, 1366: errMisfit, 1411: errMisfit, 1525: errMisfit,
	1264: errRange, 1690: errRange, 3854: errCharacter, 3988: errCharacter, 3698: errPattern, 3699: errPattern,
	1406: fault.New(fault.InvalidArguments, "A text is too long for its column."),
	1365: fault.New(fault.InvalidArguments, "The arguments lead to a division by zero."),
	1317: fault.From(context.DeadlineExceeded), 1969: fault.From(context.DeadlineExceeded), 3024: fault.From(context.DeadlineExceeded),
}

// serverError returns the server's own error, or the zero value.
func serverError(err error) sqldriver.MySQLError {
	if server, ok := errors.AsType[*sqldriver.MySQLError](err); ok {
		return *server
	}
	return sqldriver.MySQLError{}
}

func numberOf(err error) uint16 { return serverError(err).Number }

// isContention is true of a deadlock, a lock that was not granted in time, and a row that changed under MariaDB's snapshot
// isolation. After any of them the transaction is worth retrying.
func isContention(err error) bool {
	return slices.Contains([]uint16{1213, 1205, 1020, 3101}, numberOf(err))
}

func isReadOnly(err error) bool { return slices.Contains([]uint16{1290, 1836}, numberOf(err)) }

func isDisconnection(err error) bool {
	if server := serverError(err); server.Number != 0 {
		const killed, idleTooLong = 1927, 4031
		return string(server.SQLState[:2]) == "08" && server.Number != packetTooLarge ||
			server.Number == killed || server.Number == idleTooLong
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, sqldriver.ErrInvalidConn) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sqldriver.ErrPktSync)
}

func isRaised(server sqldriver.MySQLError, failure error) bool {
	return strings.HasSuffix(strings.TrimRight(server.Message, ")'"), raise(failure))
}

// translate converts an error to a fault that the caller may see.
func translate(ctx context.Context, err error) error {
	switch server := serverError(err); {
	case ctx.Err() != nil:
		return fault.From(ctx.Err())
	case isDisconnection(err):
		return remote.ErrUnreachable.Because(err)
	case isContention(err):
		return remote.ErrContended.Because(err)
	case isReadOnly(err):
		return remote.ErrReadOnly.Because(err)
	case errors.Is(err, sqldriver.ErrPktTooLarge):
		return errTooLarge.Because(err)
	case isRaised(server, errPattern):
		return errPattern.Because(err)
	case isRaised(server, errLongKey):
		return errLongSort.Because(err)
	case isRaised(server, errLongResult):
		return errLongResult.Because(err)
	case isRaised(server, errUntrimmed):
		return errUntrimmed.Because(err)
	case server.Number == regexGaveUp && strings.Contains(server.Message, " at offset "): // the pattern could not be read
		return errMisfit.Because(err)
	case faults[server.Number] != nil:
		return faults[server.Number].Because(err)
	case server.Number >= mixedCollations && server.Number <= mixedCollations+3 &&
		strings.Contains(server.Message, "COERCIBLE") && strings.Contains(server.Message, "IMPLICIT"):
		return errCharacter.Because(err) // a bound text could not be converted to the column's character set
	case string(server.SQLState[:2]) == "22":
		return errMisfit.Because(err)
	default:
		return fault.From(err)
	}
}
