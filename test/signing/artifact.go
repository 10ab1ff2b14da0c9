package signing

import (
	"encoding/json"
	"io"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	. "github.com/onsi/gomega"
)

// Layer is a signature or an attestation as a registry stores it.
type Layer struct {
	MediaType   string
	Content     []byte
	Annotations map[string]string
}

// Artifact is a manifest that is attached to an image: as a referrer of some type, or else at one of Cosign's tags.
type Artifact struct {
	Type string
	// Suffix ends the tag: .sig or .att.
	Suffix string
	Layers []Layer
}

// Attach stores an artifact with the image, after the layers that its tag has already. It returns the artifact.
func (i Image) Attach(a Artifact) Image {
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1}
	var target string
	if a.Suffix != "" {
		target = i.cosignTag(a.Suffix)
		if before, err := remote.Image(reference(target), asBuilder); err == nil {
			manifest.Layers = must(before.Manifest()).Layers
		}
		manifest.Config = i.upload(Layer{MediaType: string(types.OCIConfigJSON), Content: []byte("{}")})
	} else {
		manifest.Config = i.upload(Layer{MediaType: a.Type, Content: []byte("{}")})
		manifest.Subject = must(remote.Head(reference(i.ByDigest()), asBuilder))
	}
	for _, layer := range a.Layers {
		manifest.Layers = append(manifest.Layers, i.upload(layer))
	}
	raw := rawManifest(must(json.Marshal(manifest)))
	attached := Image{Repository: i.Repository, Digest: digestOf(raw)}
	if target == "" {
		target = attached.ByDigest()
	}
	Expect(remote.Put(reference(target), raw, asBuilder)).To(Succeed())
	return attached
}

// Attachments returns what is attached to the image, so that it can be altered or attached to another.
func (i Image) Attachments() (artifacts []Artifact) {
	for _, suffix := range []string{".sig", ".att"} {
		if found, err := remote.Get(reference(i.cosignTag(suffix)), asBuilder); err == nil {
			artifacts = append(artifacts, i.download(found.Manifest, suffix))
		}
	}
	index := must(remote.Referrers(reference(i.ByDigest()).Context().Digest(i.Digest), asBuilder))
	for _, listed := range must(index.IndexManifest()).Manifests {
		found := must(remote.Get(reference(i.Repository+"@"+listed.Digest.String()), asBuilder))
		artifacts = append(artifacts, i.download(found.Manifest, ""))
	}
	return artifacts
}

// CopyTo puts the image, without its attachments, under another name in its registry.
func (i Image) CopyTo(repositoryAndTag string) Image {
	host, _, _ := strings.Cut(i.Repository, "/")
	repository, tag, _ := strings.Cut(repositoryAndTag, ":")
	copied := Image{Repository: host + "/" + repository, Tag: tag, Digest: i.Digest}
	content := must(remote.Image(reference(i.ByDigest()), asBuilder))
	Expect(remote.Write(reference(copied.Tagged()), content, asBuilder)).To(Succeed())
	return copied
}

func (i Image) cosignTag(suffix string) string {
	return i.Repository + ":" + strings.Replace(i.Digest, ":", "-", 1) + suffix
}

func (i Image) upload(layer Layer) v1.Descriptor {
	blob := static.NewLayer(layer.Content, types.MediaType(layer.MediaType))
	Expect(remote.WriteLayer(reference(i.ByDigest()).Context(), blob, asBuilder)).To(Succeed())
	descriptor := must(partial.Descriptor(blob))
	descriptor.Annotations = layer.Annotations
	return *descriptor
}

func (i Image) download(raw []byte, suffix string) Artifact {
	var manifest v1.Manifest
	Expect(json.Unmarshal(raw, &manifest)).To(Succeed())
	artifact := Artifact{Type: manifest.ArtifactType, Suffix: suffix}
	if artifact.Type == "" {
		artifact.Type = string(manifest.Config.MediaType)
	}
	for _, layer := range manifest.Layers {
		blob := must(remote.Layer(reference(i.ByDigest()).Context().Digest(layer.Digest.String()), asBuilder))
		content := must(io.ReadAll(must(blob.Compressed())))
		artifact.Layers = append(artifact.Layers, Layer{string(layer.MediaType), content, layer.Annotations})
	}
	return artifact
}

type rawManifest []byte

func (m rawManifest) RawManifest() ([]byte, error)        { return m, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }

func digestOf(content []byte) string {
	return must(static.NewLayer(content, "").Digest()).String()
}
