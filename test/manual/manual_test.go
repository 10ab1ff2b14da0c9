// Package manual checks that the README and the pages of docs are true of the product.
//
// Each whole policy in a yaml block must be valid. A yaml block whose first line is "# name.yaml" is a file, and a
// pedalion command in a console block that uses its page's files must print what the block shows. Of any other
// pedalion command, the flags must exist.
package manual

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/pedalion/pedalion/internal/cli"
	"github.com/pedalion/pedalion/internal/cli/offline"
	"github.com/pedalion/pedalion/internal/cli/source"
)

const root = "../.."

func TestManual(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Manual")
}

var (
	fence       = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	fileName    = regexp.MustCompile(`^# ([\w-]+\.(?:yaml|json))\n`)
	wholeObject = regexp.MustCompile(`(?m)^apiVersion: kyverno\.io/`)
	commandLine = regexp.MustCompile(`(?m)(?:^|^\$ |\| |bin/)pedalion ([^|>#\n]*)`)
	word        = regexp.MustCompile(`'[^']*'|\S+`)
	link        = regexp.MustCompile(`]\(([^):#]+)(?:#[^)]*)?\)`)
)

// page is the text of a Markdown file.
type page string

func (p page) blocks(languages ...string) (texts []string) {
	for _, block := range fence.FindAllStringSubmatch(string(p), -1) {
		if slices.Contains(languages, block[1]) {
			texts = append(texts, block[2])
		}
	}
	return texts
}

// writeFiles saves the page's named blocks in the working folder.
func (p page) writeFiles() {
	for _, block := range p.blocks("yaml") {
		if name := fileName.FindStringSubmatch(block); name != nil {
			Expect(os.WriteFile(name[1], []byte(block), 0o600)).To(Succeed())
		}
	}
}

func words(line string) []string {
	found := word.FindAllString(line, -1)
	for i := range found {
		found[i] = strings.Trim(found[i], "'")
	}
	return found
}

func run(ctx context.Context, args ...string) (code int, output string) {
	var out bytes.Buffer
	code = cli.Run(ctx, append([]string{"pedalion"}, args...), strings.NewReader(""), &out, &out)
	return code, out.String()
}

// usesOwnFiles reports whether a command names a file of its page, and needs no cluster.
func usesOwnFiles(args []string) bool {
	exists := func(name string) bool {
		_, err := os.Stat(name)
		return err == nil
	}
	return slices.ContainsFunc(args, exists) && args[0] != "impact" && !slices.Contains(args, "--cluster")
}

func trimLines(text string) string {
	return regexp.MustCompile(`(?m) +$`).ReplaceAllString(strings.TrimSpace(text), "")
}

var _ = Describe("the manual", func() {
	var names []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		found, _ := filepath.Glob(filepath.Join(root, pattern))
		names = append(names, found...)
	}

	It("has its pages", func() { Expect(names).To(ContainElement(HaveSuffix("cli.md"))) })

	for _, name := range names {
		Describe(strings.TrimPrefix(name, root+"/"), func() {
			var text page
			BeforeEach(func() {
				content, err := os.ReadFile(name)
				Expect(err).NotTo(HaveOccurred())
				text = page(content)
			})

			It("shows valid policies", func(ctx SpecContext) {
				for _, block := range text.blocks("yaml") {
					if wholeObject.MatchString(block) {
						policies, err := offline.LoadPolicies(ctx, source.Reader{Stdin: strings.NewReader(block)}, source.Stdin)
						Expect(err).NotTo(HaveOccurred(), block)
						Expect(policies.Err()).To(Succeed(), block)
					}
				}
			})

			It("shows commands that exist", func(ctx SpecContext) {
				for _, line := range commandLine.FindAllStringSubmatch(strings.Join(text.blocks("console", "sh"), ""), -1) {
					code, output := run(ctx, append(words(line[1]), "--help")...)
					Expect(code).To(BeZero(), "%s: %s", line[0], output)
				}
			})

			It("shows what its commands print", func(ctx SpecContext) {
				GinkgoT().Chdir(GinkgoT().TempDir())
				text.writeFiles()
				for exchange := range strings.SplitSeq("\n"+strings.Join(text.blocks("console"), ""), "\n$ ") {
					line, shown, _ := strings.Cut(exchange, "\n")
					if args := words(line); len(args) > 1 && args[0] == "pedalion" && usesOwnFiles(args[1:]) {
						_, output := run(ctx, args[1:]...)
						Expect(trimLines(output)).To(Equal(trimLines(shown)), "%s printed:\n%s", line, output)
					}
				}
			})

			It("links to files that exist", func() {
				for _, target := range link.FindAllStringSubmatch(fence.ReplaceAllString(string(text), ""), -1) {
					Expect(filepath.Join(filepath.Dir(name), target[1])).To(BeAnExistingFile())
				}
			})
		})
	}
})

var _ = It("has samples that pass lint", func(ctx SpecContext) {
	code, output := run(ctx, "lint", filepath.Join(root, "config/samples"))
	Expect(code).To(BeZero(), output)
})
