package document_test

import (
	"encoding/json"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/engine/document"
)

func TestDocument(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Document")
}

func decode(text string) any {
	GinkgoHelper()
	value, err := document.DecodeString(text)
	Expect(err).NotTo(HaveOccurred())
	return value
}

var _ = Describe("documents", func() {
	DescribeTable("decoding",
		func(text string, want any) { Expect(decode(text)).To(Equal(want)) },
		Entry("keeps every digit of a large integer", `9007199254740993`, int64(9007199254740993)),
		Entry("reads a fraction", `-1.5e1`, -15.0),
		Entry("reads escapes", `"a\n\"\u00e9\ud83d\ude00"`, "a\n\"é😀"),
		Entry("keeps empty values", `{"a": [], "b": {}, "c": null}`, map[string]any{"a": []any{}, "b": map[string]any{}, "c": nil}),
		Entry("takes the last of a repeated key", `{"a":1,"a":2}`, map[string]any{"a": int64(2)}),
	)

	DescribeTable("refusing",
		func(text, want string) {
			_, err := document.DecodeString(text)
			Expect(err).To(MatchError(ContainSubstring(want)))
		},
		Entry("nothing", ``, "at byte 0: expected a value"),
		Entry("a trailing comma", `{"a":1,}`, "at byte 7: expected a key"),
		Entry("text after the value", `{} x`, "expected the end"),
		Entry("a leading zero", `01`, "expected a value"),
		Entry("an open string", `"a\"`, "a closing quote"),
		Entry("endless nesting", strings.Repeat("[", 1_000_000), "limit of 1000 levels"),
	)

	It("reads any byte at any place in a string as encoding/json does", func() {
		for c := range 256 {
			for before := range 18 {
				text := `["` + strings.Repeat("é", before/2) + strings.Repeat("!", before%2) + string([]byte{byte(c)}) + `n#]["]`
				var want any
				wantErr := json.Unmarshal([]byte(text), &want)
				got, err := document.DecodeString(text)
				Expect(err == nil).To(Equal(wantErr == nil), "%q", text)
				Expect(document.Equal(got, want)).To(BeTrue(), "%q", text)
			}
		}
	})

	DescribeTable("comparing",
		func(a, b string, want bool) { Expect(document.Equal(decode(a), decode(b))).To(Equal(want)) },
		Entry("an integer and its float", `{"a":[1]}`, `{"a":[1.0]}`, true),
		Entry("integers that share a float", `9007199254740993`, `9007199254740992`, false),
		Entry("a number and its text", `1`, `"1"`, false),
		Entry("a null member and none", `{"a":null}`, `{"b":null}`, false),
		Entry("a scalar and a list", `"a"`, `["a"]`, false),
	)

	It("leaves nothing of one document in the next that borrows its memory", func() {
		for i := range 40 {
			members := map[string]any{}
			for j := range 40 - i {
				members[strconv.Itoa(i*100+j)] = slices.Repeat([]any{map[string]any{strconv.Itoa(i): true}}, i)
			}
			loan := document.Borrow()
			lent, err := loan.Decode(document.AppendJSON(nil, members))
			Expect(err).NotTo(HaveOccurred())
			Expect(document.Equal(lent, members)).To(BeTrue())
			loan.Return()
		}
	})

	DescribeTable("the cost is at least what decoding keeps, and not five times that",
		func(item string) {
			text := []byte("[" + strings.Repeat(item+",", 20_000) + "0]")
			live := func() int64 {
				var stats runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&stats)
				return int64(stats.HeapAlloc)
			}
			before := live()
			value, err := document.Decode(text)
			kept := live() - before
			Expect(err).NotTo(HaveOccurred())
			Expect(value).To(HaveLen(20_001))
			Expect(document.Cost(text)).To(And(BeNumerically(">=", kept), BeNumerically("<", 5*kept)))
		},
		Entry(nil, `{"a":0}`), Entry(nil, `{"":{"":{"":"a"}}}`), Entry(nil, `[[[1000]]]`), Entry(nil, `"{[,:\"{{{"`),
		Entry(nil, `{"a":"","b":"","c":"","d":"","e":"","f":"","g":"","h":"","i":"x"}`),
	)

	It("allocates less than twice the cost of a long list, with all that it drops on the way", func() {
		text := []byte("[" + strings.Repeat("0,", 200_000) + "0]")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		value, err := document.Decode(text)
		runtime.ReadMemStats(&after)
		Expect(err).NotTo(HaveOccurred())
		Expect(value).To(HaveLen(200_001))
		Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 2*document.Cost(text)))
	})

	It("changes copies, never the original", func() {
		const text = `{"a":{"b":1},"c":{"d":[2]}}`
		original := document.Map(decode(text))
		changed := document.With(original, "x", "a", "e")
		Expect(document.AppendJSON(nil, changed)).To(MatchJSON(`{"a":{"b":1,"e":"x"},"c":{"d":[2]}}`))
		Expect(document.Same(document.Map(changed, "c"), document.Map(original, "c"))).To(BeTrue())

		loan := document.Borrow()
		lent := loan.With(original, "x", "a", "e")
		Expect(lent).To(Equal(changed))
		loan.Return()
		Expect(changed).To(HaveLen(2))

		merged := document.Merge(original, decode(`{"a":{"f":3},"c":4}`))
		Expect(document.AppendJSON(nil, merged)).To(MatchJSON(`{"a":{"b":1,"f":3},"c":4}`))

		document.List(document.Clone(original), "c", "d")[0] = "x"
		Expect(document.AppendJSON(nil, original)).To(MatchJSON(text))
	})
})

// FuzzDecode holds the decoder and the encoder to encoding/json.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e3,true,null,"<\u2028\n\\"],"b":{}}`, `[1,]`, `{"a" 1}`, `-`, `1e999`, "\"\x01\"", `"\x"`, ` [ ] `, "1\x00",
		"{\"\x93\":\"a\xff\xfe\"}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > document.MaxDepth {
			t.Skip()
		}
		var want any
		wantErr := json.Unmarshal([]byte(text), &want)
		got, err := document.DecodeString(text)
		if (err == nil) != (wantErr == nil) || err == nil && !document.Equal(got, want) {
			t.Fatalf("decoding %q gave %v, %v; want %v, %v", text, got, err, want, wantErr)
		}
		loan := document.Borrow()
		defer loan.Return()
		if lent, _ := loan.Decode([]byte(text)); !document.Equal(lent, got) {
			t.Fatalf("decoding %q into reused memory gave %v, want %v", text, lent, got)
		}
		if marshalled, _ := json.Marshal(got); string(marshalled) != string(document.AppendJSON(nil, got)) {
			t.Fatalf("encoding gave %s, want %s", document.AppendJSON(nil, got), marshalled)
		}
	})
}
