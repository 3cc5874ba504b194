import type { StoredFile } from "@taskherd/contract/chat";
import { Download } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { useData } from "../../lib/data.ts";
import { api } from "../../lib/session.ts";
import { download } from "../../lib/url.ts";
import { AsyncButton } from "../../ui/button.tsx";

/** Not SVG, which can hold a script that would run if the picture were opened in a tab. */
const PICTURES = /^image\/(png|jpeg|gif|webp|avif)$/;
const sizeFormat = new Intl.NumberFormat("en", {
  style: "unit",
  unit: "byte",
  notation: "compact",
  unitDisplay: "narrow",
});

function Picture({ file }: { file: StoredFile }): ReactNode {
  const bytes = useData(["still", "file", file.id], () => api.files.read(file.id), { staleTime: "static" }).data;
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    if (!bytes) return;
    const made = URL.createObjectURL(new Blob([bytes], { type: file.mime_type }));
    setUrl(made);
    return () => URL.revokeObjectURL(made);
  }, [bytes, file.mime_type]);
  return url && <img src={url} alt={file.caption ?? file.name} className="max-h-72 rounded-lg border" />;
}

export function Attachment({ file }: { file: StoredFile }): ReactNode {
  return (
    <div className="space-y-1.5">
      {PICTURES.test(file.mime_type) && <Picture file={file} />}
      <AsyncButton
        icon={Download}
        className="max-w-full"
        run={async () => download(file.name, await api.files.read(file.id))}
      >
        <span className="truncate">{file.name}</span>
        <span className="font-normal text-muted">{sizeFormat.format(file.size)}</span>
      </AsyncButton>
      <p className="text-xs text-muted empty:hidden">{file.caption}</p>
    </div>
  );
}
