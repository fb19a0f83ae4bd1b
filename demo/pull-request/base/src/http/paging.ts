import { oneOf, positiveInt } from "./validate.ts";

const PAGE_SIZE = 50;
const sortKey = oneOf("created_at", "id");
const sortDirection = oneOf("asc", "desc");

export interface Page {
  sort: string;
  direction: string;
  limit: number;
  offset: number;
}

export function readPage(query: URLSearchParams): Page {
  const number = positiveInt(Number(query.get("page") ?? 1), "page");
  return {
    sort: sortKey(query.get("sort") ?? "created_at", "sort"),
    direction: sortDirection(query.get("direction") ?? "desc", "direction"),
    limit: PAGE_SIZE,
    offset: (number - 1) * PAGE_SIZE,
  };
}
