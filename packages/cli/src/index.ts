export * from "@taskherd/tools/registry/surface";
