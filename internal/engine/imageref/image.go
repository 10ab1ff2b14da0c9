// Package imageref parses container image references and finds them in objects.
// It spells references as policies expect them: "nginx" is docker.io/nginx:latest, with no "library/".
package imageref

import (
	"cmp"
	_ "crypto/sha256" // a digest parses only if its hash is linked in
	_ "crypto/sha512"
	"fmt"
	"strings"

	"github.com/distribution/reference"
)

const dockerHub = "docker.io"

// Defaults says how to complete a reference that names no registry. The zero value adds docker.io.
type Defaults struct {
	// Registry is a host, optionally followed by a path.
	Registry string
	// OmitRegistry leaves the added host out of the parsed image.
	OmitRegistry bool
}

// Image is a parsed reference, such as ghcr.io/a/b:v1@sha256:….
type Image struct {
	Registry string // ghcr.io
	Path     string // a/b
	Name     string // b
	Tag      string // v1; "latest" if there is neither a tag nor a digest
	Digest   string // sha256:…
}

// Parse reads a reference by Docker's grammar.
func Parse(text string, d Defaults) (Image, error) {
	full, explicit := text, namesRegistry(text)
	if !explicit {
		full = cmp.Or(d.Registry, dockerHub) + "/" + text
	}
	parsed, err := reference.Parse(full)
	if err != nil {
		return Image{}, fmt.Errorf("invalid image '%s' (%w)", text, err)
	}

	var image Image
	if named, ok := parsed.(reference.Named); ok {
		image.Path = reference.Path(named)
		image.Name = image.Path[strings.LastIndexByte(image.Path, '/')+1:]
		if explicit || !d.OmitRegistry {
			image.Registry = reference.Domain(named)
		}
	}
	if tagged, ok := parsed.(reference.Tagged); ok {
		image.Tag = tagged.Tag()
	}
	if digested, ok := parsed.(reference.Digested); ok {
		image.Digest = digested.Digest().String()
	}
	if image.Tag == "" && image.Digest == "" {
		image.Tag = "latest"
	}
	return image, nil
}

func namesRegistry(text string) bool {
	first, _, found := strings.Cut(text, "/")
	return found && (strings.ContainsAny(first, ".:") || first == "localhost" || strings.ToLower(first) != first)
}

// Repository returns the registry and the path.
func (i Image) Repository() string {
	if i.Registry == "" {
		return i.Path
	}
	return i.Registry + "/" + i.Path
}

// Reference returns the repository with the digest or, if there is none, with the tag.
func (i Image) Reference() string {
	if i.Digest != "" {
		return i.Repository() + "@" + i.Digest
	}
	return i.ReferenceWithTag()
}

// ReferenceWithTag returns the repository with the tag. It ends in ":" if there is only a digest.
func (i Image) ReferenceWithTag() string {
	return i.Repository() + ":" + i.Tag
}

// String returns every part that the image has: repository:tag@digest.
func (i Image) String() string {
	if i.Tag == "" || i.Digest == "" {
		return i.Reference()
	}
	return i.ReferenceWithTag() + "@" + i.Digest
}

// Fields returns the image as policies see it in a variable, with "" for the parts that it lacks.
func (i Image) Fields() map[string]any {
	return map[string]any{
		"registry":         i.Registry,
		"path":             i.Path,
		"name":             i.Name,
		"tag":              i.Tag,
		"digest":           i.Digest,
		"reference":        i.Reference(),
		"referenceWithTag": i.ReferenceWithTag(),
	}
}
