package postgres

import (
	"fmt"
	"strings"
)

// commandKind is what a statement's first word says of it.
type commandKind int

const (
	// utilityCommand is one that the server does not look into until it runs, such as TRUNCATE.
	utilityCommand commandKind = iota
	queryCommand
	reportCommand
	writeCommand
	// controlCommand would take the transaction or the connection out of the engine's hands.
	controlCommand
)

func kindOfCommand(text string) commandKind {
	word, rest := firstWord(text)
	switch strings.ToUpper(word) {
	case "SELECT", "WITH", "VALUES", "TABLE":
		return queryCommand
	case "EXPLAIN", "SHOW":
		return reportCommand
	case "INSERT", "UPDATE", "DELETE", "MERGE":
		return writeCommand
	case "SET":
		if second, _ := firstWord(rest); strings.EqualFold(second, "CONSTRAINTS") {
			return writeCommand
		}
		return controlCommand
	case "BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE", "PREPARE", "EXECUTE",
		"DEALLOCATE", "RESET", "DISCARD", "DECLARE", "LISTEN", "LOAD", "COPY":
		return controlCommand
	default:
		return utilityCommand
	}
}

// permit refuses what a read-only transaction would let through, and control in any.
func permit(text string, mayWrite bool) error {
	kind := kindOfCommand(text)
	if kind != controlCommand && (mayWrite || kind != utilityCommand) {
		return nil
	}
	word, _ := firstWord(text)
	if kind == controlCommand {
		return fmt.Errorf("%s is not allowed: Tranquil manages transactions and connections", strings.ToUpper(word))
	}
	return fmt.Errorf("a statement that starts with %q is not a query", word)
}

// firstWord passes over spaces, remarks, parentheses and empty statements.
func firstWord(text string) (word, rest string) {
	for {
		text = strings.TrimLeft(text, " \t\r\n\f\v(;")
		switch {
		case strings.HasPrefix(text, "--"):
			text = text[indexOrEnd(text, func(r rune) bool { return r == '\n' || r == '\r' }):]
		case strings.HasPrefix(text, "/*"):
			text = afterComment(text)
		default:
			end := indexOrEnd(text, func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') })
			return text[:end], text[end:]
		}
	}
}

func indexOrEnd(text string, matches func(rune) bool) int {
	if i := strings.IndexFunc(text, matches); i >= 0 {
		return i
	}
	return len(text)
}

func afterComment(text string) string {
	for depth := 0; text != ""; {
		switch {
		case strings.HasPrefix(text, "/*"):
			depth, text = depth+1, text[2:]
		case strings.HasPrefix(text, "*/"):
			if depth, text = depth-1, text[2:]; depth == 0 {
				return text
			}
		default:
			text = text[1:]
		}
	}
	return ""
}
