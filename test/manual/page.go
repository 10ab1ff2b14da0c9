// Package manual reads the README and the pages of docs, so that tests can hold them to the product.
//
// A yaml block whose first line is "# name.yaml" is a file. A console block is a transcript: its commands are run
// beside the page's files, and must print what it shows. This package's tests run those that need no cluster, and
// test/integration the others. Commands that no test can run go in sh blocks, and their output in text blocks.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	fence    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	fileName = regexp.MustCompile(`^# ([\w-]+\.(?:yaml|json))\n`)
)

// Page is a Markdown file.
type Page struct {
	// Name is its path from the top of the project.
	Name, Text string
}

// Pages reads the manual of the project at root. It panics if it cannot, since specs are made from the result.
func Pages(root string) (pages []Page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		files, _ := filepath.Glob(filepath.Join(root, pattern))
		if len(files) == 0 {
			panic("no page is called " + filepath.Join(root, pattern))
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				panic(err)
			}
			pages = append(pages, Page{Name: strings.TrimPrefix(file, root+"/"), Text: string(text)})
		}
	}
	return pages
}

// Blocks returns the contents of the fenced blocks in some languages.
func (p Page) Blocks(languages ...string) (texts []string) {
	for _, block := range fence.FindAllStringSubmatch(p.Text, -1) {
		if slices.Contains(languages, block[1]) {
			texts = append(texts, block[2])
		}
	}
	return texts
}

// Prose returns the text outside fenced blocks.
func (p Page) Prose() string { return fence.ReplaceAllString(p.Text, "") }

// WriteFiles saves the page's named blocks in a folder.
func (p Page) WriteFiles(folder string) error {
	for _, block := range p.Blocks("yaml") {
		if name := fileName.FindStringSubmatch(block); name != nil {
			if err := os.WriteFile(filepath.Join(folder, name[1]), []byte(block), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
