package jmespath_test

import (
	"context"
	"errors"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/engine/jmespath"
)

func compile(text string) *jmespath.Expression {
	GinkgoHelper()
	expression, err := jmespath.Compile(text)
	Expect(err).NotTo(HaveOccurred())
	return expression
}

var _ = Describe("A missing key", func() {
	const variables = `{"a": {"n": null, "s": "x"}, "l": [{"k": 1}, {}]}`

	DescribeTable("fails a chain",
		func(text, key string) {
			_, err := compile(text).Eval(scopeOf(variables))
			Expect(err).To(MatchError(`Unknown key "` + key + `" in path`))
			Expect(jmespath.IsMissingKey(err)).To(BeTrue())
		},
		Entry(nil, "a.x", "x"),
		Entry(nil, "x.y", "x"),
		Entry(nil, "a.x[0]", "x"),
		Entry(nil, "l[1].k", "k"),
		Entry(nil, "a.s && a.x", "x"),
		Entry(nil, "a.{k: x}.z", "z"),
		Entry(nil, "(a || l).nope", "nope"),
	)

	DescribeTable("is null elsewhere",
		func(text, want string) {
			value, err := compile(text).Eval(scopeOf(variables))
			Expect(err).NotTo(HaveOccurred())
			Expect([]any{value}).To(Equal([]any{fromYAML(want)}))
		},
		Entry(nil, "a.n", "null"),
		Entry(nil, "a.n.x", "null"),
		Entry(nil, "a.s.x", "null"),
		Entry(nil, "l[5].k", "null"),
		Entry(nil, "a.x[]", "null"),
		Entry(nil, "a.x[*]", "null"),
		Entry(nil, "a | x", "null"),
		Entry(nil, "a.x || a.y", "null"),
		Entry(nil, "a.x && a.s", "null"),
		Entry(nil, "a.x || 'd'", `"d"`),
		Entry(nil, "a.x.keys(@) || 'd'", `"d"`),
		Entry(nil, "a.x == 'v'", "false"),
		Entry(nil, "!(a.x)", "true"),
		Entry(nil, "l[].k", "[1]"),
		Entry(nil, "l[?k != `1`]", "[{}]"),
		Entry(nil, "[a.x, a.s]", `[null, "x"]`),
		Entry(nil, "to_string(a.x)", `"null"`),
		Entry(nil, "length(a.x)[]", "null"),
		Entry(nil, "keys(@)", `["a", "l"]`),
		Entry(nil, "@.a.s", `"x"`),
	)
})

// brokenScope has variables that cannot be loaded.
type brokenScope struct {
	jmespath.MapScope
	err error
}

func (s brokenScope) Variable(string) (any, bool, error) { return nil, false, s.err }

var _ = DescribeTable("A variable that cannot load fails the expression",
	func(text string) {
		_, cause := compile("gone").Eval(jmespath.MapScope{})
		_, err := compile(text).Eval(brokenScope{err: cause})
		Expect(errors.Is(err, cause)).To(BeTrue())
		Expect(jmespath.IsMissingKey(err)).To(BeFalse())
	},
	Entry(nil, "a"),
	Entry(nil, "a || 'default'"),
	Entry(nil, "a[].b"),
	Entry(nil, "length(a)[?b]"),
)

var _ = Describe("Analysis", func() {
	DescribeTable("finds the keys that are read",
		func(text string, want ...[]string) { Expect(compile(text).Reads()).To(Equal(want)) },
		Entry(nil, "a.b.c", []string{"a", "b", "c"}),
		Entry(nil, "a.b[0].c || length(d)", []string{"a", "b"}, []string{"d"}),
		Entry(nil, "a.[b, c][?d].e | f", []string{"a"}),
		Entry(nil, "sort_by(a, &b)", []string{"a"}),
		Entry(nil, "keys(@)", []string(nil)),
	)

	It("tells a volatile expression", func() {
		Expect(compile("a || to_upper(random('a'))").Volatile()).To(BeTrue())
		Expect(compile("to_upper(a)").Volatile()).To(BeFalse())
	})

	It("finds a bad call in a branch that is never taken", func() {
		expression := compile("'a' || to_uper(a)")
		Expect(expression.Eval(jmespath.MapScope{})).To(Equal("a"))
		Expect(expression.Check()).To(MatchError(ContainSubstring(`did you mean "to_upper"?`)))
	})

	DescribeTable("refuses bad syntax",
		func(text string) { Expect(jmespath.Compile(text)).Error().To(HaveOccurred()) },
		Entry(nil, ""),
		Entry(nil, "a."),
		Entry(nil, "[1"),
		Entry(nil, "@(a)"),
		Entry(nil, "a\u0080"),
		Entry("too long", strings.Repeat("!", 1<<17)+"a"),
	)
})

var _ = Describe("Limits", func() {
	aliases := "a: &a " + strings.Repeat("x", 1<<17) + "\nb: [" + strings.Repeat("*a,", 300) + "]"
	variables := jmespath.MapScope{"text": strings.Repeat("x", 1<<16), "aliases": aliases}

	DescribeTable("stop an expression that grows",
		func(text string) {
			Expect(compile(text).Eval(variables)).Error().To(MatchError(jmespath.ErrTooLarge))
		},
		Entry("by doubling a list", "text"+strings.Repeat(" | [@, @]", 60)),
		Entry("by doubling an object", "text"+strings.Repeat(" | {a: @, b: @}", 60)),
		Entry("where errors are forgiven", "replace_all(text, '', text)[]"),
		Entry(nil, "replace_all(text, '', text)"),
		Entry(nil, "regex_replace_all('x', text, text)"),
		Entry(nil, "join(text, split(text, ''))"),
		Entry(nil, "random('(((a+)+)+)+')"),
		Entry(nil, "parse_yaml(aliases)"),
	)

	DescribeTable("refuse a regular expression",
		func(pattern, subject string) {
			Expect(compile("regex_match('" + pattern + "', " + subject + ")").Eval(variables)).Error().
				To(MatchError(jmespath.ErrTooCostly))
		},
		Entry("that is long", strings.Repeat("a", 1<<15), "''"),
		Entry("that repeats too much", strings.Repeat("a{1000}", 101), "''"),
		Entry("that is too large for its text", strings.Repeat("x{1000}", 9), "text"),
	)

	It("stop at the end of the request", func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		ended := &scope{MapScope: variables, runtime: jmespath.Runtime{Context: ctx}}
		Expect(compile("split(text, '')[?@ == 'y'][]").Eval(ended)).Error().To(MatchError(context.Canceled))
	})
})
