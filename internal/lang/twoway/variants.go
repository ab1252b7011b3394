package twoway

import (
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
)

const maxVariants = 256

// Variant is one form that a statement can take, with a typed null for each bind.
type Variant struct {
	SQL db.SQL

	source lint.Text
	pieces []piece
}

// piece ties a stretch of a variant, from start on, to its offset in the source.
type piece struct {
	start, offset int
	verbatim      bool
}

// PosOf is the place in the source of a byte of SQL.Text.
func (v Variant) PosOf(offset int) lint.Pos {
	for _, p := range slices.Backward(v.pieces) {
		if p.start > offset {
			continue
		}
		if p.verbatim {
			return v.source.At(p.offset + offset - p.start)
		}
		return v.source.At(p.offset)
	}
	return v.source.Pos
}

// Variants gives what to prepare at load: every combination of branches and pastes, with loops run
// once and twice. Past 256 it gives each branch and paste at least once, and all is false.
func (t *Template) Variants() (variants []Variant, all bool) {
	if variants = sampleEvery(t.source, t.nodes); variants != nil {
		return variants, true
	}
	return sampleEach(t.source, t.nodes), false
}

func sampleAll(source lint.Text, nodes []node) []Variant {
	variants, _ := (&Template{source: source, nodes: nodes}).Variants()
	return variants
}

// sampler writes one variant. Its answers are those of a plan, and the first answer beyond it.
type sampler struct {
	Variant
	out  db.Builder
	plan []int
	// asked is each distinct question, in order.
	asked []question
	// suffix sets the questions of one turn of a loop apart from all others.
	suffix string
	// reached holds each place in the source that was written, with each label pasted there.
	reached []string
}

type question struct {
	key             string
	answer, options int
}

func sample(source lint.Text, nodes []node, plan []int) *sampler {
	s := &sampler{Variant: Variant{source: source}, plan: plan}
	s.all(nodes)
	s.SQL = s.out.SQL()
	return s
}

// alternatives are the plans that differ from this run first at a question that its plan left open.
func (s *sampler) alternatives() (plans [][]int) {
	var answers []int
	for i, q := range s.asked {
		for answer := 1; answer < q.options && i >= len(s.plan); answer++ {
			plans = append(plans, append(slices.Clone(answers), answer))
		}
		answers = append(answers, q.answer)
	}
	return plans
}

// sampleEvery is nil if there are too many combinations.
func sampleEvery(source lint.Text, nodes []node) (variants []Variant) {
	for plans := [][]int{nil}; len(plans) > 0; plans = plans[1:] {
		if len(variants)+len(plans) > maxVariants {
			return nil
		}
		s := sample(source, nodes, plans[0])
		variants, plans = append(variants, s.Variant), append(plans, s.alternatives()...)
	}
	return variants
}

// sampleEach goes on from a combination only if that reached something new.
func sampleEach(source lint.Text, nodes []node) (variants []Variant) {
	seen := map[string]bool{}
	for plans := [][]int{nil}; len(plans) > 0; plans = plans[1:] {
		s, known := sample(source, nodes, plans[0]), len(seen)
		for _, place := range s.reached {
			seen[place] = true
		}
		if len(seen) > known || variants == nil {
			variants, plans = append(variants, s.Variant), append(plans, s.alternatives()...)
		}
	}
	return variants
}

func (s *sampler) ask(key string, options int) int {
	q := question{key: key + s.suffix, options: options}
	if i := slices.IndexFunc(s.asked, func(earlier question) bool { return earlier.key == q.key && earlier.options == options }); i >= 0 {
		return s.asked[i].answer
	}
	if len(s.asked) < len(s.plan) {
		q.answer = s.plan[len(s.asked)]
	}
	s.asked = append(s.asked, q)
	return q.answer
}

func (s *sampler) write(sql db.SQL, offset int, verbatim bool) {
	s.pieces = append(s.pieces, piece{start: s.out.Len(), offset: offset, verbatim: verbatim})
	s.reached = append(s.reached, strconv.Itoa(offset))
	s.out.Add(sql)
}

func (s *sampler) all(nodes []node) {
	for _, n := range nodes {
		n.sample(s)
	}
}

func (n *text) sample(s *sampler) { s.write(db.Raw(n.sql), n.offset, true) }
func (n *bind) sample(s *sampler) { s.write(db.BindAs(nil, n.value.Type()), n.offset, false) }

func (n *list) sample(s *sampler) {
	s.write(db.Format("(?)", db.BindAs(nil, n.value.Type().ItemType())), n.offset, false)
}

func (n *choice) sample(s *sampler) {
	for _, way := range n.arms {
		if way.when == nil || (s.ask(way.when.key, 2) == 0) != way.when.negated {
			s.reached = append(s.reached, way.pos.String())
			s.out.Raw(" ")
			s.all(way.nodes)
			s.out.Raw(" ")
			return
		}
	}
}

func (n *loop) sample(s *sampler) {
	outer, place := s.suffix, strconv.Itoa(n.offset)
	turns := 1 + s.ask("for "+place, 2)
	s.suffix += " in " + place
	for turn := range turns {
		if turn > 0 {
			s.write(db.Raw(" "+n.separator), n.offset, false)
		}
		s.out.Raw(" ")
		s.all(n.nodes)
	}
	s.out.Raw(" ")
	s.suffix = outer
}

func (n *paste) sample(s *sampler) {
	s.out.Raw(" ")
	for _, h := range n.holes {
		if h.optional && s.ask(h.key+"==null", 2) == 0 {
			return
		}
	}
	sql := n.texts[0]
	for i, h := range n.holes {
		labels := h.value.Type().Labels
		if len(labels) == 0 {
			return
		}
		label := labels[s.ask("{"+h.key+"}", len(labels))]
		s.reached = append(s.reached, strconv.Itoa(n.offset)+" "+strconv.Itoa(i)+" "+label)
		sql += label + n.texts[i+1]
	}
	s.write(db.Raw(sql+" "), n.offset, false)
}
