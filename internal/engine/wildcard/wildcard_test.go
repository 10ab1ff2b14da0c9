package wildcard_test

import (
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
)
