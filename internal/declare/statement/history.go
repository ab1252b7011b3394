package statement

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/store"
)

const (
	codePastHistory   lint.Code = "TQL-HIST-1001" // hand-written SQL writes a table whose model keeps its history, which would miss that
	codeHistoryItself lint.Code = "TQL-HIST-1004" // hand-written SQL reads or writes the table in which histories are kept
)

// checkHistory has no waiver: the old values of such a statement's rows cannot be known.
func (s *Statement) checkHistory(env Env, findings *lint.Findings) {
	written := slices.Clone(s.Writes)
	for _, effect := range s.caused {
		if effect.Opaque == "" && effect.Method.Writes() {
			written = union(written, []db.TableName{effect.Table.TableName})
		}
	}
	for _, name := range written {
		if m := env.Guard.Table(name); m != nil && m.KeepsHistory {
			findings.Errorf(s.Pos, codePastHistory,
				"this statement changes rows of %s, by itself or through the database, and the history of %s would miss that",
				name.Name, m.Name).
				Hintf("write through a model, with a create, update or delete step; or remove `history` from %s", m.Name)
		}
	}
}

// checkHistoryTable has no waiver either: that table holds hidden rows and fields, and is a record of who wrote what.
func (s *Statement) checkHistoryTable(env Env, findings *lint.Findings) {
	for reached, i := slices.Concat(s.Reads, s.Writes), 0; i < len(reached); i++ {
		if strings.EqualFold(reached[i].Name, store.ChangesTable) {
			findings.Errorf(s.Pos, codeHistoryItself, "this statement reaches %s, whose rows no rule guards", store.ChangesTable).
				Hintf("read a history through its model's route, which ends in /_history")
			return
		} else if table := env.Schema.Table(reached[i]); table != nil {
			reached = union(reached, table.DependsOn)
		}
	}
}
