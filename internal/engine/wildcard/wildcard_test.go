package wildcard_test

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/engine/wildcard"
)

func TestWildcard(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Wildcard")
}

var _ = DescribeTable("Match",
	func(pattern, text string, want bool) { Expect(wildcard.Match(pattern, text)).To(Equal(want)) },
	Entry("* crosses slashes and colons", "ghcr.io/*", "ghcr.io/a/b:v1", true),
	Entry("* may be empty", "a*b*", "ab", true),
	Entry("* is retried", "*:latest", "a:late:latest", true),
	Entry("?* needs a character", "?*", "", false),
	Entry("? is a character, not a byte", "caf?", "café", true),
	Entry("the whole text must match", "web", "web-1", false),
	Entry("the empty pattern matches no text", "", "a", false),
	Entry("brackets are text", "[a]", "a", false),
	Entry("many stars end", strings.Repeat("*a", 100)+"b", strings.Repeat("a", 10_000), false),
	Entry("a long run ends", "*"+strings.Repeat("a", 1<<19)+"b*", strings.Repeat("a", 1<<20), false),
	Entry("a long suffix ends", "*"+strings.Repeat("a?", 1<<18), strings.Repeat("a", 1<<20), true),
	Entry("? is a wildcard in a long run", "*"+strings.Repeat("?", 254)+"*", strings.Repeat("a", 254), true),
	Entry("which needs as many characters", "*"+strings.Repeat("?", 254)+"*", strings.Repeat("a", 253), false),
	Entry("and is found late in a long text",
		"*b"+strings.Repeat("a?", 500)+"*", strings.Repeat("a", 1<<20)+"b"+strings.Repeat("ac", 500), true),
	Entry("a long run that nearly matches everywhere ends",
		"*"+strings.Repeat("a?", 1<<18)+"b*", strings.Repeat("a", 1<<20), false),
)

var _ = It("agrees with a regular expression on all short patterns", func() {
	toRegexp, texts := strings.NewReplacer("*", ".*", "?", "."), words("aé", 5)
	for _, pattern := range words("aé*?", 5) {
		re := regexp.MustCompile("^" + toRegexp.Replace(pattern) + "$")
		for _, text := range texts {
			Expect(wildcard.Match(pattern, text)).To(Equal(re.MatchString(text)), "%q on %q", pattern, text)
		}
	}
})

// words returns every text of at most that many letters.
func words(letters string, length int) []string {
	all := []string{""}
	if length > 0 {
		for _, rest := range words(letters, length-1) {
			for _, first := range letters {
				all = append(all, string(first)+rest)
			}
		}
	}
	return all
}
