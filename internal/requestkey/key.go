package requestkey

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// MaxLength is the most characters in a key.
const MaxLength = 255

var (
	quoted    = regexp.MustCompile(`^"([^"\\]|\\["\\])*"$`)
	unescaper = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

// Unquote reads a key that is written as a structured-field string (RFC 8941), as the Idempotency-Key
// draft asks. Any other key is left as it is.
func Unquote(key string) string {
	if !strings.HasPrefix(key, `"`) || !quoted.MatchString(key) {
		return key
	}
	return unescaper.Replace(key[1 : len(key)-1])
}

// Check says why a key, as it was sent, cannot be used.
func Check(key string) error {
	if length := utf8.RuneCountInString(Unquote(key)); length == 0 || length > MaxLength {
		return fault.New(fault.InvalidArguments, "A request key must have 1 to %d characters.", MaxLength)
	}
	return nil
}

// Owner identifies, as a JSON object, whom a request key belongs to.
type Owner string

// OwnersOf lists the owners whose requests count as a caller's own. A new request belongs to the first.
//
// Verified sessions for one object share their keys. An unverified session has its own, and keeps them after it is verified.
func OwnersOf(who *caller.Caller) []Owner {
	session := who.Session
	switch {
	case who.User != nil:
		return []Owner{ownerOf("user", who.User.Subject, "tenant", who.Tenant)}
	case session == nil:
		return []Owner{ownerOf("service", who.Service)}
	}
	alone := ownerOf("service", session.Service, "server", session.Server, "session", session.ID)
	if session.Object == nil {
		return []Owner{alone}
	}
	// After a deploy that changed the server's resource, the same key names another object.
	shared := ownerOf("service", session.Service, "server", session.Server, "resource",
		session.Resource, "object", value.String(session.Object))
	return []Owner{shared, alone}
}

func ownerOf(namesAndTexts ...string) Owner {
	var object value.Object
	for pair := range slices.Chunk(namesAndTexts, 2) {
		if pair[1] != "" {
			object.Set(pair[0], value.Text(pair[1]))
		}
	}
	return Owner(value.AppendJSON(nil, object))
}

// Digest is the same for values that mean the same: it ignores the order of members, and how a
// number is spelled. Digests are stored, so this can never change.
func Digest(v value.Value) string {
	sum := sha256.Sum256(value.AppendJSON(make([]byte, 0, 256), canonical(v)))
	return hex.EncodeToString(sum[:])
}

func canonical(v value.Value) value.Value {
	switch v := v.(type) {
	case value.Int, value.Number, value.Decimal:
		if d, isNumber := value.AsDecimal(v); isNumber {
			reduced, _ := new(apd.Decimal).Reduce(d.Exact())
			return value.Number(reduced.String())
		}
	case value.JSON:
		if parsed, err := value.Parse([]byte(v)); err == nil {
			return canonical(parsed)
		}
	case value.List:
		list := make(value.List, len(v))
		for i, item := range v {
			list[i] = canonical(item)
		}
		return list
	case value.Object:
		object := make(value.Object, len(v))
		for i, member := range v {
			object[i] = value.Member{Name: member.Name, Value: canonical(member.Value)}
		}
		slices.SortFunc(object, func(a, b value.Member) int { return cmp.Compare(a.Name, b.Name) })
		return object
	}
	return v
}

// OperationDigest identifies a key that an owner has used with an operation. Digests are stored, so this must never change.
func OperationDigest(operation string, owner Owner, key string) string {
	return Digest(value.Texts([]string{operation, string(owner), key}))
}

// Spellings lists the forms in which a key, as it was sent, may be stored. Stored requests may have kept their key's quotes.
func Spellings(key string) []string { return slices.Compact([]string{Unquote(key), key}) }
